"""One subject's measurements."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tumor_model.errors import InputError

MOST_POINTS = 20_000
EXTREME = 1e40  # keeps squares, and the widest limits of a search, within floating point


@dataclass(frozen=True, eq=False, init=False)
class Series:
    """Sizes at times, sorted by time. Replicates share a time.

    A `censored` size lay below a limit of detection and holds that limit, or 0 if it is not known.
    `animal` names the bearer of a tumour that is one of several, as on two flanks, or else the subject.
    """

    times: np.ndarray
    sizes: np.ndarray
    subject: str
    group: str | None
    censored: np.ndarray
    animal: str

    def __init__(
        self,
        times: Any,
        sizes: Any,
        subject: str = "all",
        group: str | None = None,
        censored: Any = None,
        animal: str | None = None,
    ) -> None:
        try:
            times, sizes = np.asarray(times, float), np.asarray(sizes, float)
        except (TypeError, ValueError) as error:
            raise InputError(f"subject {subject!r}: times and sizes must be numbers ({error})") from error
        censored = np.zeros(sizes.shape, bool) if censored is None else np.asarray(censored, bool)
        if times.ndim != 1 or not times.shape == sizes.shape == censored.shape:
            raise InputError(f"subject {subject!r}: times, sizes and censored must be lists of one length")
        if len(times) > MOST_POINTS:
            raise InputError(f"subject {subject!r} has more than {MOST_POINTS:,} points, which is the limit")
        magnitudes = np.abs([times, sizes])
        if not (magnitudes < EXTREME).all():
            raise InputError(f"subject {subject!r}: numbers must be finite, and below {EXTREME:g}")
        if (sizes[censored] < 0).any():
            raise InputError(f"subject {subject!r}: a limit of detection cannot be negative")
        if any(0 < largest < 1 / EXTREME for largest in magnitudes.max(axis=1, initial=0)):
            raise InputError(f"subject {subject!r}: all times or sizes are below {1 / EXTREME:g}")
        order = np.lexsort((sizes, times))
        vars(self).update(
            times=times[order],
            sizes=sizes[order],
            subject=subject,
            group=group,
            censored=censored[order],
            animal=animal or subject,
        )

    def only(self, keep: np.ndarray) -> "Series":
        return Series(
            self.times[keep], self.sizes[keep], self.subject, self.group, self.censored[keep], self.animal
        )


def with_limits(subjects: Sequence[Series], signed: bool) -> list[Series]:
    """The subjects with every size that was not detected censored at a known limit.

    A size of zero or less was not detected, unless the readings are `signed`, as after blanking. Its limit
    is the lowest that the study states, or else the smallest size that the study did detect.
    """
    sizes = np.concatenate([series.sizes for series in subjects])
    stated = np.concatenate([series.censored for series in subjects]) & (sizes > 0)
    limits = sizes[stated] if stated.any() else sizes[sizes > 0]

    def limited(series: Series) -> Series:
        unknown = (series.sizes <= 0) & (series.censored | (not signed))
        if not (unknown.any() and len(limits)):
            return series
        sizes = np.where(unknown, lowest, series.sizes)
        return Series(
            series.times, sizes, series.subject, series.group, series.censored | unknown, series.animal
        )

    lowest = limits.min(initial=np.inf)
    return [limited(series) for series in subjects]
