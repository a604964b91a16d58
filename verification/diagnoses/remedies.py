"""What to change in a network. verification/checks/test_remedies.py measures each on a trained one."""

START = "Build the start into the network, as in start(x)·exp(t·output), and drop its penalty."
BOUNDARY = (
    "Build the condition into the network, as in value + distance(x)·output. If it stays a penalty, "
    "make the equation's residual dimensionless, so that it does not outweigh the condition."
)
FIRST_DAYS = (
    "Give the network log(1 + t/τ) in place of t, where τ is the time of the fastest change, and draw the "
    "training times evenly on that scale."
)
COLLAPSE = "If the field grows from a seed, train its logarithm, and divide its residual by the field."
SPOILING = (
    "Mend the spoiling field first: scale its output, and divide its residual, by its own size, so that it "
    "counts in the loss as much as the others."
)
GROWTH = (
    "Check that the network trains these very equations, since a wrong term does this too. Then train short "
    "windows of time in turn, each starting from the end of the last."
)
