"""Which code a user's tool runs, so that one result never mixes two versions of it.

A file of the user's own goes by its path and digest, and a library by its name and version.
"""

import ast
import glob
import hashlib
import os
import re
import sys
import sysconfig
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from wtb_async.errors import ToolUnavailableError

Code = dict[str, str]

_NOT_THE_USERS = (Path(sysconfig.get_path("stdlib")), Path(__file__).parents[1])


def is_file(name: str) -> bool:
    return "/" in name


def of_files(paths: Iterable[Path], folder: Path) -> Code:
    """Named from `folder` where they can be, so that a project may move or be on two machines."""
    return {
        f"./{path.relative_to(folder)}" if path.is_relative_to(folder) else str(path): digest
        for path in paths
        if (digest := _digest(path))
    }


def with_imports(paths: Iterable[Path], roots: Sequence[Path]) -> list[Path]:
    """These files, and those under `roots` that their `import` statements lead to.

    For code that runs in a process which no `Watch` sees.
    """
    found, waiting = set[Path](), list(paths)
    while waiting:
        if (path := waiting.pop()) not in found:
            found.add(path)
            for folders, name in _imports(path, roots) if path.suffix == ".py" else ():
                waiting += (each for folder in folders for each in module_files(folder, name))
    return sorted(found)


def module_files(folder: Path, name: str) -> Iterator[Path]:
    """Those that importing this dotted name from the folder would run."""
    for part in filter(None, name.split(".")):
        folder /= part
        yield from filter(os.path.isfile, (folder / "__init__.py", Path(f"{folder}.py")))


def _imports(path: Path, roots: Sequence[Path]) -> Iterator[tuple[Sequence[Path], str]]:
    """Each name, with the folders in which it is sought."""
    tree = ast.Module([], [])
    with suppress(OSError, SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of the user's style
        tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((roots, each.name) for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            folders = path.parents[node.level - 1 : node.level] if node.level else roots
            yield from ((folders, f"{node.module or ''}.{each.name}") for each in node.names)


def as_it_is_now(names: Iterable[str]) -> Code:
    return {
        name: _digest(Path(name)) if is_file(name) else _version(name, sys.path) for name in names
    }


def changed(before: Mapping[str, str], after: Mapping[str, str]) -> str:
    """The names that both have, and that differ."""
    return ", ".join(name for name, state in before.items() if after.get(name, state) != state)


def extend(code: Code, loaded: Mapping[str, str]) -> None:
    if names := changed(code, loaded):
        raise ToolUnavailableError(f"{names} was changed during the run")
    code.update(loaded)


class Watch:
    """Notes the code that this process loads from now on, by an import or in any other way."""

    def __init__(self, root: Path) -> None:
        """`root` is the folder of the user's modules."""
        self._root = root
        self._libraries = [Path(each) for each in sys.path if each.endswith("-packages")]
        self._folder = Path.cwd()
        self._seen: set[str] = set()
        self._new: Code = {}
        sys.addaudithook(self._audit)

    def take(self) -> Code:
        """What is new since the last time, less any file that was only made for the moment."""
        new, self._new = self._new, {}
        # A child process may import more of them.
        more = with_imports([self._folder / name for name in new if is_file(name)], [self._root])
        new = of_files(more, self._folder) | new
        return {n: new[n] for n in new if not is_file(n) or (self._folder / n).exists()}

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec":
            self._note(getattr(arguments[0], "co_filename", None))
        elif event == "import":  # only a compiled module comes with its file
            self._note(arguments[1])
        elif event == "ctypes.dlopen" or (
            event == "open" and arguments[1] == "r" and str(arguments[0]).endswith(".py")
        ):
            self._note(arguments[0])

    def _note(self, file: object) -> None:
        if not file or str(file) in self._seen:
            return
        self._seen.add(str(file))
        path = Path(str(file)).absolute()
        folder = next(filter(path.is_relative_to, self._libraries), None)
        if folder and (owners := _owners(folder, path.relative_to(folder).parts[0])):
            self._new |= owners
        elif folder or not any(map(path.is_relative_to, _NOT_THE_USERS)):
            # A module may lie inside a zip file.
            whole = next(filter(os.path.exists, (path, *path.parents)))
            self._new |= of_files([whole], self._folder)


@cache
def _owners(folder: Path, top: str) -> Code:
    """The libraries that installed this package or module."""
    marks = [f"\n{top}{end}".encode() for end in "/,"]
    found = [name for name, files in _installed(folder) if any(mark in files for mark in marks)]
    return {name: _version(name, [folder]) for name in found}


@cache
def _installed(folder: Path) -> list[tuple[str, bytes]]:
    records = folder.glob("*.dist-info/RECORD")
    return [(each.parent.name.partition("-")[0], b"\n" + each.read_bytes()) for each in records]


def _version(library: str, folders: Iterable[str | Path]) -> str:
    """Without importlib.metadata, whose own imports could find the user's modules."""
    for folder in folders:
        for path in Path(folder).glob(f"{glob.escape(library)}-*.dist-info/METADATA"):
            if found := re.search(rb"^Version: *(\S+)", path.read_bytes(), re.MULTILINE):
                return found[1].decode()
    return ""


def _digest(path: Path) -> str:
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return ""
