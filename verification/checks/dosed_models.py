"""Small models with known answers, which a solver that samples its inputs gets wrong."""

from dataclasses import replace

from tumor_model import OSTEOSARCOMA, Parameter, Species


def parameters(**values):
    return [
        Parameter(name, value, "", name, "illustrative", valid="(-inf, inf)")
        for name, value in values.items()
    ]


def model(*species, **values):
    return replace(OSTEOSARCOMA.with_parameters(*parameters(**values)), name="known", species=species)


def species(name, reaction, start, **more):
    return Species(name, "cancer cells", lambda q: 1.0, reaction, lambda s, q: start, **more)


def pulse(s, day, width):
    """Its integral is 1."""
    return s.exp(-(((s.t - day) / width) ** 2) / 2) / (width * 2.5066282746310002)


def six_doses(s, q):
    """Each lasts `hours` and kills the share `kill`."""
    length, starts = q.hours / 24, [q.first + i * q.gap for i in range(6)]
    boxes = sum(s.tanh(10 * (s.t - t) / length) - s.tanh(10 * (s.t - t - length) / length) for t in starts)
    return -s.log(1 - q.kill) * boxes / (2 * length)


def injected(s, q):
    return 10 * pulse(s, 205, 0.1) * s.exp(-(((s.x**2 + s.y**2) / 5e-4**2) ** 2)) - 0.001 * s.C


def spot(s, q):
    return 1000 * s.exp(-((s.x - 0.0031) ** 2 + (s.y - 0.0043) ** 2) / (2 * 2e-5**2)) + 0 * s.C


TWO_DOSES = model(
    species("C", lambda s, q: (0.004 - pulse(s, 50, 0.1) - 0.1 * pulse(s, 205, 0.1)) * s.C, 1.0)
)
INJECTION = model(species("C", injected, 1.0, diffusivity="D"), D=3.6e-8)
SPOT = model(species("C", spot, 1.0, diffusivity="D"), D=3.6e-8)
FROM_ZERO = model(species("C", lambda s, q: q.rate * (1 - s.C), 0.0), rate=33)
SIGNED = model(species("A", lambda s, q: s.B, 1.0), species("B", lambda s, q: -s.A, 0.0))
ROBERTSON = model(
    species("A", lambda s, q: -0.04 * s.A + 1e4 * s.B * s.C, 1.0),
    species("B", lambda s, q: 0.04 * s.A - 1e4 * s.B * s.C - 3e7 * s.B**2, 0.0),
    species("C", lambda s, q: 3e7 * s.B**2, 0.0),
)
CHEMO = OSTEOSARCOMA.with_parameters(*parameters(hours=1, first=30, gap=21, kill=0.6)).with_species(
    "C", reaction=lambda s, q: OSTEOSARCOMA["C"].reaction(s, q) - six_doses(s, q) * s.C
)
