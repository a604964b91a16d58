"""Compiling forms safely when several solves start at once, or an earlier one was interrupted."""

import fcntl
from pathlib import Path
from typing import Any

import dolfinx
import ufl
from mpi4py import MPI


def compiled(form: ufl.Form, comm: MPI.Comm) -> Any:
    cache = Path(dolfinx.jit.get_options()["cache_dir"]) / "pinncheck"
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "lock").open("w") as lock:
        if comm.rank == 0:  # the rank that compiles
            fcntl.flock(lock, fcntl.LOCK_EX)
            # FFCx takes a leftover source file for a compilation in progress, and would wait in vain.
            for source in cache.glob("*.c"):
                if not source.with_suffix(".c.cached").exists():
                    source.unlink()
        return dolfinx.fem.form(form, jit_options={"cache_dir": cache})
