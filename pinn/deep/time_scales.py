"""How fast the fields change, read off a survey."""

from dataclasses import replace

import numpy as np

from pinn.deep.fitting import Fitter
from pinn.deep.spans import moved
from pinn.deep.state import WindowState
from pinn.deep.survey import Survey, rms
from tumor_model.equations.expression import TIME, field

PAST_SIZE = 0.5  # of a field's largest: its dying away needs no short windows


def rates_at_start(fitter: Fitter, state: WindowState, empty: set[str]) -> tuple[float, float]:
    """The fastest of any kind, and the fastest at which a field changes or an error grows."""
    span, dimension = state.window.span, fitter.problem.domain.dimension
    instant = moved(state.window, span.lasting(1e-6 * span.length), -1, -1, dimension)
    survey, sizes = fitter.survey(replace(state, window=instant)), state.sizes.named(fitter.frame)
    relaxations, changes = [1 / fitter.problem.duration], [1e-300]
    for column, equation in survey.equations.items():
        response, points = survey.response(equation), equation.points
        if storage := rms(response.storage, points):
            relaxations.append(
                rms(np.abs(response.level) + response.diffusion * survey.wave**2, points) / storage
            )
            if column not in empty:
                changes.append(rms(equation.residuals * equation.relevance, points) / storage / sizes[column])
    return max(relaxations + changes), max(*changes, instability(survey))


def change_rate(fitter: Fitter, state: WindowState, survey: Survey, since: float = -1.0) -> float:
    """The fastest rate, in sizes, at which an evolving field changes after this time on the clock."""
    late, sizes = survey.points.clocks > since, np.maximum(state.sizes.now, PAST_SIZE * state.sizes.largest)
    rates = [
        rms((survey.fields[key] * equation.relevance)[late], survey.points[late]) / size
        for (column, equation), size in zip(survey.equations.items(), sizes, strict=True)
        if fitter.problem.balances[column].evolves and (key := field(column, TIME).key) in survey.fields
    ]
    return max(rates, default=0.0)


def instability(survey: Survey, at_fronts: bool = False) -> float:
    """The fastest rate at which an error grows while the other fields stand still, in a tenth of the region.

    With `at_fronts`, a place counts by how steep the field is there.
    """
    fastest = 0.0
    for equation in survey.equations.values():
        if np.all((response := survey.response(equation)).storage):
            weights = survey.points.shares * (equation.steepness * equation.relevance + 1e-300) ** at_fronts
            rates = np.nan_to_num(-response.level / response.storage) + 0 * weights
            fastest = max(fastest, float(np.quantile(rates, 0.9, method="inverted_cdf", weights=weights)))
    return fastest
