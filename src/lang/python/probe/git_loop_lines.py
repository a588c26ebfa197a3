"""Tells git loop which of a change's statements ran. `src/engine/check/lines.rs` describes the files.

A trace function would slow every test and displace coverage.py's, so the changed statements get a marker as their module
is compiled. No bytecode of that is saved.
"""

from __future__ import annotations

import _ast
import builtins
import os
import posix
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

VARIABLE = "GIT_LOOP_PYTHON_LINES"
DIRECTORY = os.environ[VARIABLE]
PROBES = sys.modules["sitecustomize"].HERE
MARKER = "__git_loop_ran__"
# These compile a function's bytecode or trace it, and would stumble over a marker.
COMPILERS = (b"numba", b"triton", b"torch")
UNMARKED = (_ast.FunctionDef, _ast.AsyncFunctionDef, _ast.ClassDef, _ast.Import, _ast.ImportFrom, _ast.Pass)

with open(f"{DIRECTORY}/wanted", encoding="utf-8") as file:
    ROOT, *rows = file.read().split("\n")
WANTED = {path: {int(line) for line in lines.split()} for lines, _, path in (row.partition("\t") for row in rows)}
NAMES = {path.rpartition("/")[2] for path in WANTED}
marked: list[object] = []


def tell(what: str, path: str = "") -> None:
    """At once, since the process may be killed; and through `posix`, since tests replace parts of `os`."""
    try:
        descriptor = posix.open(f"{DIRECTORY}/seen", posix.O_WRONLY | posix.O_APPEND)
        posix.write(descriptor, f"{what}\t{path}\n".encode("utf-8", "replace"))
        posix.close(descriptor)
    except OSError:
        pass


class Ran(dict):  # type: ignore[type-arg]
    """A marker looks itself up here, which runs no Python after the first time."""

    def __missing__(self, key: str) -> None:
        self[key] = None
        tell(*key.split("\t", 1))


def in_project(path: object) -> str:
    """Its path from the root; empty for a file elsewhere."""
    if not isinstance(path, str):
        return ""
    real = os.path.realpath(path) if path.rpartition("/")[2] in NAMES else path
    return real[len(ROOT) + 1 :] if real.startswith(f"{ROOT}/") and "/site-packages/" not in real else ""


def mark(node: Any, path: str) -> None:
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        block = getattr(node, field, [])
        for at, child in reversed(list(enumerate(block))):
            mark(child, path)
            is_docstring = isinstance(child, _ast.Expr) and isinstance(child.value, _ast.Constant)
            is_markable = isinstance(child, _ast.stmt) and not isinstance(child, UNMARKED) and not is_docstring
            if is_markable and child.lineno in WANTED[path]:
                key = f"{child.lineno}\t{path}"
                source = "\n" * (child.lineno - 1) + f"{MARKER}[{key!r}]"
                parsed: Any = compile(source, path, "exec", _ast.PyCF_ONLY_AST)
                block.insert(at, parsed.body[0])


def watch_loader(loader: Any) -> None:
    get_code, source_to_code = loader.get_code, loader.source_to_code

    def get_marked_code(self: Any, name: str) -> Any:
        path = in_project(self.path)
        if path:
            tell("loaded", path)
        # Also where it is not used, so that the check leaves the bytecode that it always does.
        code = get_code(self, name)
        if path in WANTED and type(self).source_to_code is source_to_code:
            try:
                source = self.get_data(self.path)
                if not any(word in source for word in COMPILERS):
                    tree: Any = compile(source, self.path, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
                    mark(tree, path)
                    marked.append(compile(tree, self.path, "exec", dont_inherit=True))
                    return marked[-1]
            except (OSError, SyntaxError, ValueError, RecursionError):
                pass
        return code

    loader.get_code = get_marked_code


def notice_what_is_missed(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "exec":
        code = arguments[0]
        name = getattr(code, "co_filename", "")
        if name.rpartition("/")[2] in NAMES and all(code is not ours for ours in marked) and in_project(name):
            tell("unknown", in_project(name))
    elif event == "subprocess.Popen":
        program, _, _, environment = arguments
        environment = os.environ if environment is None else environment
        is_watched = VARIABLE in environment and PROBES in str(environment.get("PYTHONPATH"))
        if not is_watched and not str(program).endswith("git"):
            tell("unknown")


setattr(builtins, MARKER, Ran())
watch_loader(sys.modules["_frozen_importlib_external"].SourceFileLoader)
sys.addaudithook(notice_what_is_missed)
