"""Orders of convergence on a manufactured solution."""

from meshes import RingLayout
from reference.bdf import ORDER
from reference.time_grids import ramped_steps
from tumor_model import Solution
from tumor_model.domains.rules import gauss_panels
from tumor_model.library.tissue.case import is_on_disk
from tumor_model.runs.norms import ErrorGrid
from verification.proof.evidence import Claim, Evidence, Panel, by_field, log_log, observed_order
from verification.proof.ladders import Ladder
from verification.proof.manufacturing import Manufactured

COARSEST_RINGS = RingLayout((0.5, 1.0))
CELLS_ACROSS = {1: 4, 2: 4, 3: 1.5}  # on the coarsest general mesh, by dimension
STEP_COUNTS = (96, 192, 384)
ORDER_MARGIN = 0.2
SETTLED = 3e-8  # smaller errors are those of the time steps, and have no order in space


def errors_against(solution: Solution, exact: Solution, slopes: bool = False) -> dict[str, float]:
    """Relative errors in L2, or in the H1 seminorm."""
    case = exact.case
    times, weights = gauss_panels([0, 1], 1 if case.steady else 12)
    grid = ErrorGrid(case, *case.domain.quadrature(), times * exact.time_reached, weights)
    if not slopes:
        return grid.errors(solution, exact)
    found, true = (
        [run.on_grid(grid.points, grid.times, None, axis) for axis in exact.case.domain.axes]  # type: ignore[arg-type]
        for run in (solution, exact)
    )
    return {
        field.name: grid.norm(*(a[c] - b[c] for a, b in zip(found, true, strict=True) for c in field.columns))
        / grid.norm(*(b[c] for b in true for c in field.columns))
        for field in exact.case.unknowns
    }


def _ladder(made: Manufactured, degree: int, cells_across: float | None = None) -> Ladder:
    domain = made.case.domain
    size = domain.size / (cells_across or CELLS_ACROSS[domain.dimension])
    return Ladder(made.case, COARSEST_RINGS if is_on_disk(made.case) else size, degree)


def order_in_space(
    made: Manufactured, degree: int, loss: int = 0, meshes: int = 3, cells_across: float | None = None
) -> Evidence:
    """`loss` is the order that may be lost, as Galerkin's method does where a flow outweighs diffusion."""
    ladder = _ladder(made, degree, cells_across)
    step_tolerance = 3e-7 if made.case.domain.dimension == 3 else 1e-9  # far below the error in space
    runs = [ladder.solve(halvings, step_tolerance) for halvings in range(meshes)]
    cells, orders = [run.details["cells"] for run in runs], {"L2": degree + 1, "H1": degree}
    panels = {
        norm: Panel(
            f"Degree {degree}, {norm}",
            "cells along an edge of the coarsest",
            [2**halvings for halvings in range(len(runs))],
            by_field([errors_against(run, made.exact, slopes=norm == "H1") for run in runs]),
            order,
        )
        for norm, order in orders.items()
    }
    claims = [
        Claim(
            f"order of {field} in {norm}",
            observed_order(errors),
            round(orders[norm] - loss - ORDER_MARGIN, 1),
        )
        if errors[-1] > SETTLED
        else Claim(f"error of {field} in {norm}", errors[-1], at_most=SETTLED)
        for norm, panel in panels.items()
        for field, errors in panel.curves.items()
    ]
    text = (
        "The manufactured solution has no symmetry, and every term and boundary condition is active. "
        "Each mesh halves the cells of the last, and any time steps are too short to matter."
    )
    picture = log_log(list(panels.values()), "relative error", "Error against the exact fields.")
    return Evidence(
        f"Order in space, degree {degree}",
        [text, picture, *(panel.table() for panel in panels.values())],
        claims,
        {"cells": cells, "errors": {norm: panel.curves for norm, panel in panels.items()}},
    )


def order_in_time(made: Manufactured) -> Evidence:
    # The switch between inflow and outflow puts a kink in time, of the size of the error in space.
    ladder = _ladder(made, 5 if is_on_disk(made.case) else 2)
    counts = (*STEP_COUNTS, 2 * STEP_COUNTS[-1])
    *runs, limit = (ladder.solve(0, 1e-11, ramped_steps(made.case.duration, n).tolist()) for n in counts)
    curves = by_field([errors_against(run, limit) for run in runs])
    panel = Panel(f"BDF{ORDER}, L2", "time steps", STEP_COUNTS, curves, ORDER)
    claims = [
        Claim(f"order of {field}", observed_order(errors), ORDER - ORDER_MARGIN, ORDER + ORDER_MARGIN)
        for field, errors in curves.items()
    ]
    text = (
        f"The manufactured solution against a run with {counts[-1]} steps on the same mesh, so that "
        "the error in space cancels. The studies in space show that short steps lead to the exact fields."
    )
    picture = log_log([panel], "relative error", "Error of the time steps.")
    data = {"steps": STEP_COUNTS, "errors": curves}
    return Evidence("Order in time", [text, picture, panel.table()], claims, data)
