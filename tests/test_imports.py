"""Imports point one way, and the heavy libraries load only when they are needed."""

import ast
import graphlib
import re
import subprocess
import sys
import tomllib
from collections import Counter
from functools import cache
from pathlib import Path

import pytest

import reference
from tumor_model import InputError

ROOT = Path(__file__).parents[1]
FORBIDDEN = {
    "tumor_model": {"meshes", "reference", "pinn", "verification", "pinncheck", "tensorflow", "dolfinx"},
    "meshes": {"reference", "pinn", "verification", "pinncheck", "tensorflow"},
    "reference": {"pinn", "verification", "pinncheck", "tensorflow"},
    "pinn": {"meshes", "reference", "verification", "pinncheck", "dolfinx"},
}
SOURCES = [p for package in (*FORBIDDEN, "verification", "pinncheck") for p in (ROOT / package).rglob("*.py")]
PRODUCT = [path for path in SOURCES if not {"checks", "benchmarks", "conftest.py"} & set(path.parts[-2:])]


@cache
def tree_of(path):
    return ast.parse(path.read_text(encoding="utf-8"))


@cache
def imported_packages(path):
    modules = []
    for node in ast.walk(tree_of(path)):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules.append(node.module)
    return {module.partition(".")[0] for module in modules}


@pytest.mark.parametrize("package", FORBIDDEN)
def test_imports_point_one_way(package):
    imports = {
        (path.name, name) for path in (ROOT / package).rglob("*.py") for name in imported_packages(path)
    }
    assert imports
    assert not {pair for pair in imports if pair[1] in FORBIDDEN[package]}


def imported_modules(path, modules):
    """Those that it needs as it loads, and those inside its functions, but not those for annotations."""
    body = [
        n for n in tree_of(path).body if not (isinstance(n, ast.If) and "TYPE_CHECKING" in ast.dump(n.test))
    ]
    for node in ast.walk(ast.Module(body, [])):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in modules else node.module for name in names)


def test_no_modules_import_each_other_in_a_circle():
    modules = {
        ".".join(p.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): p for p in SOURCES
    }
    graph = {name: set(imported_modules(path, modules)) & modules.keys() for name, path in modules.items()}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(modules) > 300


def test_importing_the_packages_loads_no_solver_library():
    code = "import sys, tumor_model, meshes, reference, pinn, pinncheck; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"tensorflow", "dolfinx", "gmsh", "matplotlib", "pandas"} & set(loaded.split())


FROM_CONDA = {"basix", "dolfinx", "gmsh", "mpi4py", "petsc4py", "ufl"}
DISTRIBUTIONS = {  # where the module has another name, or comes with another package
    "PIL": "pillow",
    "contourpy": "matplotlib",
    "igl": "libigl",
    "markupsafe": "jinja2",
    "mpl_toolkits": "matplotlib",
    "nrrd": "pynrrd",
    "pydantic_core": "pydantic",
}


def test_the_declared_dependencies_are_those_that_are_imported():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    declared = {re.split("[<>=]", line)[0].lower().replace("-", "_") for line in project["dependencies"]}
    imported = set().union(*map(imported_packages, PRODUCT)) - sys.stdlib_module_names - FROM_CONDA
    needed = {DISTRIBUTIONS.get(name, name).lower() for name in imported if not (ROOT / name).is_dir()}
    assert needed | {"netcdf4"} == declared  # xarray's engine


def test_only_the_measure_of_memory_uses_a_module_that_windows_lacks():
    unix_only = {"fcntl", "grp", "posix", "pty", "pwd", "resource", "termios"}
    assert {path.name for path in PRODUCT if unix_only & imported_packages(path)} == {"cost.py"}  # guarded


def test_a_cpp_library_that_is_too_old_is_explained(monkeypatch):
    def load(name):
        raise ImportError("/usr/lib/libstdc++.so.6: version `CXXABI_1.3.15' not found")

    monkeypatch.setattr(reference, "_load", load)
    with pytest.raises(InputError, match="`import numpy` above `import tensorflow`"):
        reference.__getattr__("solve")


def test_each_class_name_has_one_meaning():
    names = Counter(n.name for path in SOURCES for n in tree_of(path).body if isinstance(n, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
