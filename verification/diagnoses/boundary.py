"""A condition that a failing field breaks, on a part of the boundary where its error is high."""

from collections.abc import Collection

import numpy as np

from tumor_model.equations.calculus import gradient
from tumor_model.equations.expression import Expr, field
from tumor_model.equations.problem import Condition
from tumor_model.runs.norms import columns_by_field, error_scale
from verification.diagnoses.finding import Reading
from verification.diagnoses.gaps import Gaps, require_equations_and_rows
from verification.diagnoses.snapshots import DEGREES, EDGE_POINTS

HIGH = 0.5  # of the error inside: a condition that is met far better than that is not its cause
SLOPE_FAULT = 0.05  # a network's slopes are tens of times less accurate than its values


def broken_conditions(inside: Gaps, failing: Collection[str], tolerance: float) -> Reading:
    snapshots, case = inside.snapshots, inside.snapshots.reference.case
    require_equations_and_rows(snapshots, 1)
    owners = {c: name for name, columns in columns_by_field(case, snapshots.columns).items() for c in columns}
    conditions = [condition for condition in case.problem.conditions if condition.column in owners]
    sizes = dict.fromkeys((owners[c.column] for c in conditions), 0.0)
    noise: dict[str, float] = {}
    for part in case.domain.parts:
        if not (suspects := [c for c in conditions if c.part == part and owners[c.column] in failing]):
            continue
        points, normals = case.domain.boundary_samples(EDGE_POINTS, part)
        edge = Gaps(snapshots, points, np.ones(EDGE_POINTS), normals)
        for condition in suspects:
            own, name = field(condition.column), owners[condition.column]
            misfit, scatter = _misfit(condition, edge, inside)
            smallest = tolerance if condition.kind == "value" else SLOPE_FAULT
            if edge.rms(edge.gap[own]) < HIGH * inside.rms(inside.gap[own]) or not misfit > smallest:
                continue
            key = f"{name} on {part}"
            sizes.pop(name, None)
            sizes[key], noise[key] = max(sizes.get(key, 0.0), misfit), max(noise.get(key, 0.0), scatter)
    return Reading("Relative misfit to a condition, where a failing field's error is high", sizes, 0, noise)


def _misfit(condition: Condition, edge: Gaps, inside: Gaps) -> tuple[float, float]:
    """Its residual over the usual size of its terms, and how much of that a table's scatter could explain."""
    snapshots, case = edge.snapshots, edge.snapshots.reference.case
    leaves = condition.residual.leaves_of("field")
    factors = edge.compute(gradient(condition.residual, leaves))

    def usual(leaf: Expr) -> float:
        size = error_scale(case, leaf.label, inside.rms(inside.true[leaf.label]))
        return inside.rms(inside.true[leaf.key]) + size / case.domain.size if leaf.by else size

    def scatter(leaf: Expr) -> float:
        # By Markov's inequality, a polynomial's slope at an end can be its degree squared times its size.
        steepness = DEGREES[case.domain.dimension][0] ** 2 / case.domain.size
        return (
            snapshots.misfits.get(leaf.label, 0.0)
            * np.sqrt(snapshots.leverage)
            * (steepness if leaf.by else 1)
        )

    strengths = np.array([edge.rms(factor) for factor in factors])
    scale, noise = (np.linalg.norm(strengths * [size(leaf) for leaf in leaves]) for size in (usual, scatter))
    residual = sum(factor * edge.gap.get(leaf, 0.0) for factor, leaf in zip(factors, leaves, strict=True))
    return float(edge.rms(residual) / scale), float(noise / scale)
