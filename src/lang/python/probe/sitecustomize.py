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


def load(name: str) -> None:
    # This file's own loader keeps the bytecode, and needs no import.
    loader = type(globals()["__loader__"])(name, os.path.join(HERE, f"{name}.py"))
    exec(without_file(loader.get_code(name)), {"__name__": name})  # noqa: S102


# A check that runs git loop has two of these on its path.
if sys.version_info[:2] >= (3, 8) and not any(type(finder).__name__ == "AfterImport" for finder in sys.meta_path):
    load("git_loop_probe")
    if os.path.exists(os.environ.get("GIT_LOOP_PYTHON_LINES", "")):
        load("git_loop_lines")

sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
ours = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError:
    pass
finally:
    sys.modules.setdefault("sitecustomize", ours)
