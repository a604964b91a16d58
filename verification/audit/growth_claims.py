"""The claims of Rodrigues (2024). Its data are complete, so none is undecidable."""

from verification.audit.claims import PaperClaim, agrees, judged, listed
from verification.growth import v79


def claims() -> list[PaperClaim]:
    rows = {(row.law, row.source): row for row in v79.comparison()}
    found = []
    for law, table in (("verhulst", "Table 2"), ("montroll", "Table 3")):
        given, best = rows[law, "published"], rows[law, "best fit"]
        values = ", ".join(
            f"{name} = {value:.4g}" for name, value in given.parameters.items() if name != "p0"
        )
        freed, best_freed = (
            rows[law, "published, initial value fitted"],
            rows[law, "best fit, initial value free"],
        )
        found.append(
            PaperClaim(
                table,
                f"{law.title()}'s law fits the V79 data with {values}.",
                f"Integrated from the first measurement, these give an RMSE of {given.rmse:.3f}; the "
                f"best fit has {best.rmse:.3f}. With the initial value fitted too: "
                f"{freed.rmse:.3f} and {best_freed.rmse:.3f}.",
                judged(agrees(given.rmse, best.rmse) or agrees(freed.rmse, best_freed.rmse)),
            )
        )
    laws = ("verhulst", "montroll")
    given_level, best_level = (
        [rows[law, source].parameters["C"] for law in laws] for source in ("published", "best fit")
    )
    pinned, free = (
        [rows[law, source].rmse for law in laws] for source in ("best fit", "best fit, initial value free")
    )
    return [
        *found,
        PaperClaim(
            "§5",
            f"Both laws predict the level of saturation ({listed(given_level)}).",
            f"The best fits saturate at {listed(best_level)}.",
            judged(all(map(agrees, given_level, best_level))),
        ),
        PaperClaim(
            "§5",
            "Montroll's law fits better than Verhulst's.",
            f"The best RMSE is {pinned[1]:.3f} against {pinned[0]:.3f}, or {free[1]:.3f} against "
            f"{free[0]:.3f} with the initial value free. "
            "It contains Verhulst's law, so it cannot fit worse.",
            judged(pinned[1] < pinned[0]),
        ),
    ]
