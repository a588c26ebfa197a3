"""Loads git loop's probe, then steps aside for the sitecustomize that it hides."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType

HERE = os.path.dirname(os.path.abspath(__file__))


def without_file(code: "CodeType") -> "CodeType":
    """Coverage would count code that has a file towards the project's total."""
    parts = tuple(without_file(part) if isinstance(part, type(code)) else part for part in code.co_consts)
    return code.replace(co_filename="<git loop>", co_consts=parts)


def load_probe() -> None:
    # This file's own loader keeps the bytecode, and needs no import.
    loader = type(globals()["__loader__"])("git_loop_probe", os.path.join(HERE, "git_loop_probe.py"))
    exec(without_file(loader.get_code("git_loop_probe")), {"__name__": "git_loop_probe"})  # noqa: S102


# A check that runs git loop has two of these on its path.
if sys.version_info[:2] >= (3, 8) and not any(type(finder).__name__ == "AfterImport" for finder in sys.meta_path):
    load_probe()

sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
ours = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError:
    pass
finally:
    sys.modules.setdefault("sitecustomize", ours)
