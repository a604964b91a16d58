"""A fault on one rank hangs nothing."""

import subprocess
import sys

ON_TWO_RANKS = """
import resource
from mpi4py import MPI
import meshes.disk, reference
from tumor_model import SolverError, load_case

case = load_case("uniform", {"T": 1e-3})
run = reference.Discretisation(case, meshes.RingLayout((0.2, 0.4, 0.6, 0.8, 1.0)), 4).solve(0.1)
peaks = []
for _ in range(6):
    reference.solve(case, like=run)
    peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
assert peaks[-1] - peaks[1] < 16, peaks  # MB: each solve leaves 8 if nothing frees its matrices

def fail(*arguments):
    raise OSError("no space left")

meshes.disk.in_fresh_gmsh = fail  # only the first rank calls it
try:
    reference.solve(case)
except SolverError as error:
    print(error)
"""


def test_two_ranks_free_their_matrices_and_share_a_fault():
    command = ["mpirun", "-n", "2", sys.executable, "-c", ON_TWO_RANKS]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert finished.stdout.count("no space left") == 2, finished.stderr
