# The full environment. ./run builds it, and rebuilds it when this file changes.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - libblas=*=*openblas  # twice as fast as BLIS on our dense factorisations
  - fenics-dolfinx=0.11
  - mpich=5
  - mpi4py=4.1
  - petsc4py=3.25
  - python-gmsh=4.15
  - tensorflow-cpu=2.19
  - numpy=2.5
  - scipy=1.18
  - sympy=1.14
  - pandas=3.0
  - pyarrow=23
  - openpyxl=3.1
  - charset-normalizer=3
  - matplotlib-base=3.11
  - jinja2=3.1
  - pydantic=2
  - typer=0.27
  - rich=15
  - threadpoolctl=3
  - xarray
  - h5netcdf=1
  - meshio=5.3
  - salib=1.5
  # Development
  - lmfit=1.3
  - pytest=9
  - pytest-benchmark=5
  - hypothesis=6
  - ruff=0.16
  - mypy=1.20
  - pip
  - hatchling
  - editables
