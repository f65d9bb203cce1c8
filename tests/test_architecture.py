"""Rules of the source's layout. The import contracts in pyproject.toml hold the others."""

import ast
import re
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src" / "suffice"
FILES = [
    path.relative_to(SOURCE)
    for path in sorted(SOURCE.rglob("*"))
    if path.is_file() and "__pycache__" not in path.parts
]
NODES = [
    (path, node)
    for path in FILES
    if path.suffix == ".py"
    for node in ast.walk(ast.parse((SOURCE / path).read_text(encoding="utf-8")))
]


def test_no_module_imports_the_private_names_of_another():
    foreign = [
        f"{path}: {alias.name}"
        for path, node in NODES
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
        if re.fullmatch("_[^_].*", alias.name)
    ]
    assert foreign == []


def test_the_paths_that_the_architecture_names_exist():
    root = SOURCE.parents[1]
    page = (root / "docs" / "architecture.md").read_text(encoding="utf-8")
    paths = re.findall(r"`(\w+/[\w/.]*)`", page)
    paths = [path for path in paths if not path.startswith("build/")]  # make creates that.
    assert len(paths) > 20
    assert [p for p in paths if not ((SOURCE / p).exists() or (root / p).exists())] == []
