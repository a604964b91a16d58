"""What De Luca & Marcellino (2026) report, in their units. Their Scenarios 1 to 4 are in this order."""

SOURCE = "De Luca & Marcellino, CMES 147(3), 2026, doi 10.32604/cmes.2026.082664"
SCENARIOS = ("uniform", "ring", "clusters", "boundary")

R, T, DELTA_I = 0.01, 500.0, 33.27
TC_START, C_PEAK_START, N_START, C_INITIAL, N_INITIAL = 1.9e7, 2.69e8, 1.07e8, 0.02, 0.16
RAMP_EPOCHS = 1000


def _each(*values: float | None) -> dict[str, float]:
    return {name: value for name, value in zip(SCENARIOS, values, strict=True) if value is not None}


# Section 4.1
EPOCHS = _each(897, 631, 728, 2000)
HOURS = _each(7.2, 5.1, 5.9, 14.3)
FIRST_LOSS = _each(155.04, 51.32, 194.88, 148.81)
TOTAL_LOSS = _each(0.0616, 0.1577, 0.1067, 0.0557)
BIOLOGY_LOSS = _each(0.0089, 0.0089, 0.0127, 0.0024)
MECHANICS_LOSS_BOUND = 3.2e-5

# Section 4.2
BIOLOGY_LOSS_BY_POINTS = {5000: 0.021, 10_000: 0.013, 20_000: 0.0089}
SENSITIVITY_CHANGE, SENSITIVITY_DAYS = 0.2, (15.0, 20.0)

# Section 4.3: the largest C in the disk, by day
LARGEST_C = {
    100: _each(8.94e9, 9.41e9, None, 2.84e-4),
    300: _each(9.58e9, None, None, 1.07e4),
    500: _each(3.21e9, 9.48e9, 7.26e9, 1.08e4),
}

# Sections 4.4 and 4.5: means over the disk, by field and day
MEANS = {
    ("C", 100): _each(6.2e9, None, None, 1.8e-4),
    ("C", 500): _each(2.1e9, 7.8e9, 5.9e9, None),
    ("M", 200): _each(5.1e7, None, None, None),
    ("M", 500): _each(3.8e7, 2.1e7, None, 1.4e7),
    ("Tc", 500): _each(1.82e7, 1.76e7, 1.69e7, 1.58e7),
    ("N", 500): _each(1.14e8, 1.19e8, 1.08e8, 0.97e8),
    ("I", 500): _each(0.821, 0.796, 0.763, 0.713),
    ("p", 500): _each(1.82, 1.96, 1.64, 0.18),
}
PEAKS = {
    "Tc": _each(2.78e7, 2.91e7, 2.64e7, 2.52e7),
    "N": _each(1.32e8, 1.41e8, 1.28e8, 1.18e8),
    "I": _each(0.951, 0.968, 0.932, 0.913),
    "p": _each(4.21, 4.38, 3.87, 0.42),
}
PEAK_DAYS = {"C": (100, 150), "Tc": (80, 120), "N": (150, 180), "I": (90, 110), "p": (100, 120)}
N_MINIMUM_DAY = 50
BOUNDARY_MEAN_C_BOUND = 1e4
BOUNDARY_RIM_M = 8.2e6  # on day 500

# Section 5
DISPLACEMENT_BOUND = 1e-4
