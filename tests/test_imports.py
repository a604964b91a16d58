"""Imports point one way, and the heavy libraries load only when they are needed."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FORBIDDEN = {
    "tumor_model": {"meshes", "reference", "pinn", "verification", "pinncheck", "tensorflow", "dolfinx"},
    "meshes": {"reference", "pinn", "verification", "pinncheck", "tensorflow"},
    "reference": {"pinn", "verification", "pinncheck", "tensorflow"},
    "pinn": {"meshes", "reference", "verification", "pinncheck", "dolfinx"},
}


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module.partition(".")[0]


@pytest.mark.parametrize("package", FORBIDDEN)
def test_imports_point_one_way(package):
    imports = {
        (path.name, name) for path in (ROOT / package).rglob("*.py") for name in imported_packages(path)
    }
    assert imports
    assert not {pair for pair in imports if pair[1] in FORBIDDEN[package]}


def imported_modules(path, modules):
    """Those that it needs as it loads, and those inside its functions, but not those for annotations."""
    tree = ast.parse(path.read_text(encoding="utf-8"))
    tree.body = [n for n in tree.body if not (isinstance(n, ast.If) and "TYPE_CHECKING" in ast.dump(n.test))]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in modules else node.module for name in names)


def test_no_modules_import_each_other_in_a_circle():
    paths = (
        path
        for package in (*FORBIDDEN, "verification", "pinncheck")
        for path in (ROOT / package).rglob("*.py")
    )
    modules = {
        ".".join(p.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): p for p in paths
    }
    graph = {name: set(imported_modules(path, modules)) & modules.keys() for name, path in modules.items()}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(modules) > 300


def test_importing_the_packages_loads_no_solver_library():
    code = "import sys, tumor_model, meshes, reference, pinn, pinncheck; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"tensorflow", "dolfinx", "gmsh", "matplotlib", "pandas"} & set(loaded.split())
