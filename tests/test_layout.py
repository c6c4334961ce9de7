import ast
from pathlib import Path

import pytest

import wtb_async

PACKAGE = Path(wtb_async.__file__).parent
# A package may import those after it.
ORDER = [
    *("commands", "webbench", "demo", "validation", "engine", "reports", "sources", "drivers"),
    *("store", "page", "tokens", "net", "runtime", "errors", "records"),
]


def layer(parts):
    return ORDER.index(parts[0].removesuffix(".py")) if parts else len(ORDER)


def test_the_tests_mirror_the_packages():
    found = {path.stem for path in PACKAGE.iterdir() if not path.name.startswith(("_", "py."))}
    assert found == set(ORDER)
    folders = {path.parent.name for path in Path(__file__).parent.glob("*/test_*.py")}
    assert folders - {"released"} <= found


@pytest.mark.slow
def test_imports_run_one_way():
    upward = []
    for path in set(PACKAGE.rglob("*.py")) - set(PACKAGE.glob("__*.py")):
        own = layer(path.relative_to(PACKAGE).parts)
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            top, *parts = (node.module if isinstance(node, ast.ImportFrom) else "").split(".")
            if top == "wtb_async" and layer(parts) < own:
                upward.append(f"{path.relative_to(PACKAGE)} imports {node.module}")
    assert upward == []


def test_every_public_name_resolves():
    assert all(callable(getattr(wtb_async, name)) for name in wtb_async.__all__)
