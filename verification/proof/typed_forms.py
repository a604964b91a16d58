"""Typed problems with known solutions. Their formulas use none of the product's code."""

import numpy as np
from scipy import special
from scipy.integrate import solve_ivp
from scipy.optimize import elementwise

from tumor_model import load_case
from tumor_model.runs.representations import Arrays
from verification.proof.closed_forms import NO_REACTIONS, ClosedForm

MODES = 4000
MU, LAMBDA, ALPHA, STORAGE, MOBILITY, LOAD = 4.0, 1.0, 0.9, 0.01, 0.2, 3.0
STIFFNESS = LAMBDA + 2 * MU
CAPACITY = STORAGE + ALPHA**2 / STIFFNESS
CONSOLIDATION = MOBILITY / CAPACITY


def travelling_wave() -> ClosedForm:
    """Ablowitz and Zeppetella's wave of Fisher's equation, which moves at 5/√6."""
    wave = "(1 + exp(x/sqrt(6) - 5*t/6))^-2"
    u = {"equation": "dt(u) = laplace(u) + u*(1 - u)", "initial": wave, "boundary": {"all": f"u = {wave}"}}
    domain = {"shape": "interval", "x": [-10, 30]}
    case = load_case({"name": "wave", "duration": 10, "domain": domain, "fields": {"u": u}})

    def exact(points: np.ndarray, t: np.ndarray) -> Arrays:
        return {"u": special.expit(-(points[:, 0] - 5 / np.sqrt(6) * t) / np.sqrt(6)) ** 2}

    return ClosedForm("Ablowitz–Zeppetella wave", case, exact)


def _biot(name: str, domain: dict, duration: float, start: float, boundary: dict) -> dict:
    return {
        "name": name,
        "duration": duration,
        "domain": domain,
        "parameters": {
            "mu": MU,
            "lambda": LAMBDA,
            "alpha": ALPHA,
            "c0": STORAGE,
            "k": MOBILITY,
            "load": LOAD,
        },
        "definitions": {"sigma": "2*mu*sym(grad(u)) + (lambda*div(u) - alpha*p)*Id"},
        "fields": {
            "p": {
                "equation": "dt(c0*p + alpha*div(u)) = k*laplace(p)",
                "initial": start,
                "boundary": boundary["p"],
            },
            "u": {"equation": "div(sigma) = 0", "vector": True, "boundary": boundary["u"]},
        },
    }


def terzaghi_column() -> ClosedForm:
    """A column of height 1 between smooth walls, drained and suddenly loaded at its top."""
    undrained = ALPHA * LOAD / STIFFNESS / CAPACITY
    walls = dict.fromkeys(("left", "right"), "ux = 0")
    boundary = {"p": {"top": "p = 0"}, "u": walls | {"bottom": "u = 0", "top": "dot(sigma, n) = -load*n"}}
    domain = {"shape": "box", "x": [0, 0.2], "y": [0, 1]}
    case = load_case(_biot("terzaghi", domain, 0.5, undrained, boundary))
    waves = (np.arange(MODES) + 0.5) * np.pi

    def exact(points: np.ndarray, t: np.ndarray) -> Arrays:
        y = points[:, 1]
        sizes = 2 * undrained * (-1.0) ** np.arange(MODES) / waves * np.exp(-CONSOLIDATION * waves**2 * t)
        swelling = (sizes / waves) @ np.sin(np.outer(waves, y))
        return {
            "p": sizes @ np.cos(np.outer(waves, y)),
            "ux": 0 * swelling,
            "uy": (ALPHA * swelling - LOAD * y) / STIFFNESS,
        }

    return ClosedForm("Terzaghi's column", case, exact, 1e-4)


def cryer_sphere() -> ClosedForm:
    """A drained ball of radius 1 under a sudden pressure: at its centre, p rises before it falls."""
    bulk = LAMBDA + 2 * MU / 3
    undrained = ALPHA * LOAD / (STORAGE * bulk + ALPHA**2)
    boundary = {"p": {"all": "p = 0"}, "u": {"all": "dot(sigma, n) = -load*n"}}
    case = load_case(_biot("cryer", {"shape": "ball", "radius": 1}, 0.2, undrained, boundary))
    # The fluid content is CAPACITY × p + shared × mean(p), less a constant.
    shared = ALPHA**2 * (1 / bulk - 1 / STIFFNESS)

    def mean(z: np.ndarray) -> np.ndarray:
        """Of sin(z r) / (z r) over the ball."""
        return 3 * special.spherical_jn(1, z) / z

    def balance(z: np.ndarray) -> np.ndarray:
        return (CAPACITY + shared) * np.sinc(z / np.pi) - shared * mean(z)

    brackets = np.r_[1e-3, (np.arange(MODES) + 1.5) * np.pi - 1 / ((np.arange(MODES) + 1.5) * np.pi)]
    roots = elementwise.find_root(balance, (brackets[:-1], brackets[1:])).x
    rim = np.sinc(roots / np.pi)
    squares = 1.5 * (1 - np.sinc(2 * roots / np.pi)) / roots**2 - 2 * rim * mean(roots) + rim**2
    means = mean(roots) - rim
    sizes = undrained * (CAPACITY + shared) * means / (CAPACITY * squares + shared * means**2)

    def exact(points: np.ndarray, t: np.ndarray) -> Arrays:
        radii, which = np.unique(np.linalg.norm(points, axis=1).round(13), return_inverse=True)
        modes = np.sinc(np.outer(roots, radii) / np.pi) - rim[:, None]
        return {"p": ((sizes * np.exp(-CONSOLIDATION * roots**2 * t)) @ modes)[:, which]}

    return ClosedForm("Cryer's sphere", case, exact)


def free_growth() -> ClosedForm:
    """At finite strain, a ball that grows evenly has no stress, and its radius goes as the cube root."""
    changes = {"tumor_width": np.inf, "alpha": 0, "C_initial": 0.3, "N_initial": 0, "T": 100}
    changes |= {"lambda_C": 0.05}
    table = {"scenario": "uniform", "model": "finite-growth", "domain": {"shape": "ball", "radius": 0.01}}
    case = load_case(table, NO_REACTIONS | changes)

    def exact(points: np.ndarray, t: np.ndarray) -> Arrays:
        # With c = C/C0, the volume is J = 0.7 + c, and (J c)' = 0.05 J c (1 − c).
        course = solve_ivp(
            lambda _, c: 0.05 * (0.7 + c) * c * (1 - c) / (0.7 + 2 * c),
            (0, 100),
            [0.3],
            "DOP853",
            dense_output=True,
            rtol=1e-12,
            atol=1e-14,
        )
        c = course.sol(t.ravel()).T
        moved = {f"u{axis}": (np.cbrt(0.7 + c) - 1) * x for axis, x in zip("xyz", points.T, strict=True)}
        return {"C": case.parameters["C0"] * c + 0 * points[:, 0]} | moved

    return ClosedForm("Free growth at finite strain", case, exact, 1e-3)


def sphere_in_a_host(stretch: float = 1.2) -> ClosedForm:
    """An incompressible neo-Hookean host around a sphere of radius 1/2 that has grown by `stretch`.

    Where the host is stretched by g, its radial stress is −μ (5/2 − 2/g − 1/(2 g⁴)): at the sphere, that is
    minus the sphere's pressure. The host is infinite, so the rim bears the stress of all that lies beyond.
    """

    def stretched(radius: np.ndarray | float) -> np.ndarray:
        return np.cbrt(1 + (stretch**3 - 1) * (0.5 / radius) ** 3)

    def pressure(g: np.ndarray) -> np.ndarray:
        return MU * (5 / 2 - 2 / g - 1 / (2 * g**4))

    boundary = {"holes": "u = (g - 1)*[x, y, z]", "rim": "dot(P, n) = -load*n"}
    table = {
        "name": "host",
        "domain": {"shape": "ball", "radius": 1, "holes": [{"centre": [0, 0, 0], "radius": 0.5}]},
        "parameters": {"mu": MU, "g": stretch, "load": float(pressure(stretched(1)) * stretched(1) ** 2)},
        "definitions": {"F": "Id + grad(u)", "P": "mu*F - p*det(F)*transpose(inv(F))"},
        "fields": {
            "u": {"equation": "div(P) = 0", "vector": True, "boundary": boundary},
            "p": {"equation": "det(F) = 1", "initial": "mu"},
        },
    }

    def exact(points: np.ndarray, t: np.ndarray) -> Arrays:
        g = stretched(np.linalg.norm(points, axis=1)) + 0 * t
        moved = {f"u{axis}": (g - 1) * x for axis, x in zip("xyz", points.T, strict=True)}
        return moved | {"p": pressure(g) + MU / g**4}

    return ClosedForm("A sphere that grows in a host", load_case(table), exact)


TYPED_FORMS = (travelling_wave, terzaghi_column, free_growth)
