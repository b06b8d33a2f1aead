import ast
import graphlib
from collections import defaultdict

import pytest
from rendering import ROOT

PACKAGE = ROOT / "ocr_plugins"
STAGES = {"loading", "segmentation", "routing", "recognition", "layout", "assembly"}
CALLERS = {"pipeline", "reader", "batch", "integrations", "cli", "formats", "review", "training"}


def list_imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module == "ocr_plugins":
            yield from (f"ocr_plugins.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def build_import_graph(depth):
    """Map each module, truncated to `depth` name components, to the others that it imports."""
    graph = defaultdict(set)
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        parts = path.relative_to(PACKAGE).with_suffix("").parts
        importer = ".".join(parts[:depth]).removesuffix(".__init__")
        for module in list_imported_modules(path):
            if module.startswith("ocr_plugins."):
                graph[importer] |= {".".join(module.split(".")[1:][:depth])} - {importer}
    return graph


@pytest.mark.parametrize("depth", [1, 9], ids=["packages", "modules"])
def test_imports_are_acyclic(depth):
    assert "pipeline" in graphlib.TopologicalSorter(build_import_graph(depth)).static_order()


@pytest.mark.parametrize("package", sorted(STAGES | {"imaging", "execution"}))
def test_package_imports_no_other_stage_and_no_caller(package):
    imported = build_import_graph(1)[package]
    assert imported
    assert imported & (STAGES | CALLERS) == set()


def test_core_never_imports_the_hooks():
    assert "hooks" not in set().union(*build_import_graph(1).values())
