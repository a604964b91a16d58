"""The fast PINN on the manufactured solution, at growing sizes."""

import pinn
from verification.proof.evidence import Claim, Evidence, Panel, by_field, log_log
from verification.proof.manufactured import Manufactured
from verification.proof.orders import errors_against

SIZES = (1, 2, 3, 4)
LEAST_GAIN = 10.0


def error_against_size(made: Manufactured, seed: int = 0) -> Evidence:
    runs = [pinn.solve_fixed(made.case, size, seed) for size in SIZES]
    weights = [run.details["weights"] for run in runs]
    errors = [errors_against(run, made.exact) for run in runs]
    panel = Panel("Fast PINN, L2", "weights", weights, by_field(errors))
    worst = [max(row.values()) for row in errors]
    claims = [
        Claim(f"worst error, size {SIZES[i]} over size {SIZES[i + 1]}", worst[i] / worst[i + 1], 1.0)
        for i in range(len(SIZES) - 1)
    ] + [
        Claim(f"error in {field}, smallest over largest network", values[0] / values[-1], LEAST_GAIN)
        for field, values in panel.curves.items()
    ]
    text = "The same manufactured solution through the fast PINN, with no adaptation."
    picture = log_log([panel], "relative error", "Error against the exact fields.")
    data = {"weights": weights, "errors": panel.curves}
    return Evidence("PINN error against size", [text, picture, panel.table()], claims, data)
