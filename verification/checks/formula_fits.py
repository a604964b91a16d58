"""Calibration with formulas for a solver, so that seeds are cheap."""

from tumor_model import load_case
from verification.proof.exact import exact_solution
from verification.studies.calibration import intervals
from verification.studies.confirmation import confirmation
from verification.studies.estimation import Estimation
from verification.studies.free_parameters import FreeParameters
from verification.studies.observations import Observations


def problem(equation, formula, events=(), **parameters):
    table = {"duration": 10, "domain": {"shape": "interval", "x": [-4, 4]}, "parameters": parameters}
    case = load_case(table | {"fields": {"u": {"equation": equation, "initial": "1"}}, "events": events})
    expression = case.problem.expression(formula)
    return case, lambda case: exact_solution(case, {"u": expression})


# Its values span six decades, so the two kinds of noise weigh them very differently.
SPREADING = "dt(u) = D*laplace(u) + r*u", "exp(r*t - x^2/(1 + 4*D*t))/sqrt(1 + 4*D*t)"
DOSED = "dt(u) = r*u", "exp(r*t)*(1 - kill*step(t - day))", [{"at": "day", "u": "(1 - kill)*u"}]


def fitted(case, solve, table, names, noise="auto"):
    data, free = Observations(table["x"][:, None], table["t"], {"u": table["u"]}), FreeParameters(case, names)

    def family(case):
        return solve(case), solve

    found = Estimation(free, data, family, family, 1e-4, noise).run()
    return intervals(found, free), confirmation(found, data)
