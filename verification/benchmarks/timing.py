"""The cost of a whole command, start-up included."""

import os
import subprocess
import tempfile
import time
from collections.abc import Sequence

from tumor_model.cost import Cost


def timed_command(command: Sequence[object]) -> Cost:
    """Run `command`, which must succeed. The memory is that of its largest process."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen([str(word) for word in command], stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            raise RuntimeError(f"{command} exited with {process.returncode}:\n{output.read()}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)
