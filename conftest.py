"""Which tests a bare `pytest` finds, and how many processes run them."""

import os
from pathlib import Path

import joblib
import pytest

MOST_WORKERS = 4  # each loads DOLFINx and TensorFlow, and some tests start processes of their own


def pytest_xdist_auto_num_workers(config):
    """Timings need an idle machine, and single files are done before workers would have started."""
    if config.option.benchmark_only or not all(Path(place).is_dir() for place in config.args):
        return 0
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # idle BLAS threads would spin on the other workers' cores
    return min(joblib.cpu_count(), MOST_WORKERS)


def pytest_configure(config):
    """It runs the quick tests alone, unless asked for timings or for a marker such as `slow`."""
    wider = config.option.benchmark_only or config.option.markexpr != "not slow"
    if wider and config.args_source == pytest.Config.ArgsSource.TESTPATHS:
        config.args.append("verification")
