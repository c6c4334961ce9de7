import ast
from pathlib import Path

import wtb_async

PACKAGE = Path(wtb_async.__file__).parent
# A package may import those after it. Top-level modules count as "".
ORDER = [
    *("commands", "webbench", "profiling", "demo", "audit", "validation"),
    *("engine", "reports", "archive", "drivers"),
    *("inspection", "tokens", "baseline", "journal", "sites", "processes", "", "records"),
]


def layer(parts):
    return ORDER.index(parts[0] if parts and (PACKAGE / parts[0]).is_dir() else "")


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
