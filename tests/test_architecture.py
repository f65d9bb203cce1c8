"""Rules of the source's layout. The import contracts in pyproject.toml hold the others."""

import ast
import re
from collections import defaultdict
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


def test_no_package_uses_the_private_names_of_another():
    owners, uses = defaultdict(set), []
    for path, node in NODES:
        match node:
            case (
                ast.FunctionDef(name=name)
                | ast.ClassDef(name=name)
                | ast.Name(id=name, ctx=ast.Store())
                | ast.Attribute(attr=name, value=ast.Name(id="self" | "cls"), ctx=ast.Store())
            ):
                owners[name].add(path.parts[0])
            case (
                ast.Attribute(attr=name)
                | ast.alias(name=name)
                | ast.Call(ast.Name("getattr" | "hasattr"), [_, ast.Constant(str(name)), *_])
            ) if name.startswith("_") and not name.endswith("__"):
                uses.append((path, name))
    foreign = {
        f"{path}: {name}"
        for path, name in uses
        if owners[name] and path.parts[0] not in owners[name]
    }
    assert foreign == set()


def test_the_paths_that_the_architecture_names_exist():
    root = SOURCE.parents[1]
    page = (root / "docs" / "architecture.md").read_text(encoding="utf-8")
    paths = re.findall(r"`(\w+/[\w/.]*)`", page)
    paths = [path for path in paths if not path.startswith("build/")]  # make creates that.
    assert len(paths) > 20
    assert [p for p in paths if not ((SOURCE / p).exists() or (root / p).exists())] == []
