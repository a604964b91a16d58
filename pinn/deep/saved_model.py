"""A deep PINN as a TensorFlow module, for a SavedModel."""

from dataclasses import replace

import numpy as np

from pinn.framework import tf
from tumor_model import Solution
from tumor_model.domains.domain import ROUNDING
from tumor_model.equations.arithmetic import Value
from tumor_model.runs.representations.deep import DeepFields, features


class ExportedDeep(tf.Module):
    """From the problem's coordinates it gives each field in physical units, or NaN outside the time span."""

    def __init__(self, solution: Solution, fields: DeepFields) -> None:
        super().__init__()
        self._end, self._frame, self._windows = solution.time_reached, fields.frame, tuple(fields.windows)
        self._edges = fields.times[1:-1]
        layers = [[network.layers for network in window.networks] for window in fields.windows]
        self.layers = tf.nest.map_structure(tf.Variable, layers)
        signature = [tf.TensorSpec([None], tf.float64, name) for name in fields.frame.inputs.tolist()]
        self.__call__ = tf.function(self._fields, input_signature=signature, autograph=False)  # type: ignore[method-assign]

    def _fields(self, *coordinates: Value) -> dict[str, Value]:
        frame, timed = self._frame, "t" in self._frame.inputs
        centred = (tf.stack(coordinates[: frame.centre.size], 1) - frame.centre) / frame.reach
        t = coordinates[-1] if timed else tf.zeros_like(coordinates[0])
        which = tf.reduce_sum(tf.cast(t[:, None] >= self._edges, tf.int32), 1)
        count = len(self._windows)
        rows = tf.dynamic_partition(tf.range(tf.size(t)), which, count)
        parts = []
        for window, layers, some in zip(self._windows, self.layers, rows, strict=True):
            inputs = tf.gather(centred, some)
            if timed:
                inputs = tf.concat([inputs, window.span.clock(tf.gather(t, some))[:, None]], 1)
            seen, pairs = features(inputs, frame.letters), zip(window.networks, layers, strict=True)
            parts.append(tf.concat([replace(net, layers=own).w(seen)["value"] for net, own in pairs], 1))
        w = tf.dynamic_stitch(rows, parts)
        missing = tf.where((t >= 0) & (t <= self._end * (1 + ROUNDING)), tf.zeros_like(t), np.float64("nan"))
        columns = enumerate(frame.columns.tolist())
        return {column: missing + frame.physical(column, w[:, index], t) for index, column in columns}
