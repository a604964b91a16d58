"""How this process was started. Asking MPI itself would load it, which most commands never need."""

import os

# What the launchers of MPICH, Open MPI and Slurm export to each rank.
RANK_VARIABLES = ("PMI_", "PMIX_", "OMPI_")


def under_mpirun() -> bool:
    """Whether this is one of several ranks."""
    return any(os.environ.get(name, "1") != "1" for name in ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE"))


def leave_mpirun() -> None:
    """For a rank's child, in which MPI would take the rank's place and abort on its closed channel."""
    for name in [name for name in os.environ if name.startswith(RANK_VARIABLES)]:
        del os.environ[name]
