"""`rewrite error --plot`: the error at sampled inputs, against the first variable."""

from __future__ import annotations

from collections.abc import Sequence
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from rewrite.accuracy import survey
from rewrite.lang.rules import Rule
from rewrite.prove.bounds import Subject, claims
from rewrite.prove.measure import Measurement
from rewrite.prove.verdict import Settings

_SAMPLES = 20000
_WIDE = 1e4  # Values that span more than this factor get a logarithmic axis.


def plot(panels: Sequence[tuple[Rule, Measurement]], settings: Settings, kind: str) -> bytes:
    """A file of that kind, with a panel for each."""
    figure = Figure((9, 3.5 * len(panels)), layout="constrained")
    for axes, (rule, measurement) in zip(
        figure.subplots(len(panels), squeeze=False)[:, 0], panels, strict=True
    ):
        title = f"{rule.label}: {measurement.bits} bits, {measurement.mode}"
        axes.set_title(title, parse_math=False)
        _draw(axes, rule, measurement, settings)
    image = BytesIO()
    figure.savefig(image, format=kind, dpi=120)
    return image.getvalue()


def _draw(axes: Any, rule: Rule, measurement: Measurement, settings: Settings) -> None:
    place, error = (measurement.layer, measurement.bits, measurement.mode), measurement.errors[-1]
    claim = next(
        each
        for each in claims(rule, settings, lambda: None)
        if (each.form.layer, each.results[0].bits, str(each.instance.mode)) == place
    )
    search = Subject.of(claim, claim.goals_in(error.unit)[0]).search
    if not (search.domain.count and search.problem.variables):
        return
    keys = search.worst.drawn(_SAMPLES)
    keys = keys[:, np.argsort(keys[0])]
    shares = survey.errors(search, keys)[0]
    keys, shares = keys[:, shares >= 0], shares[shares >= 0]
    x, is_finite = search.domain.axes[0].numbers(keys[0]), shares < np.inf
    axes.plot(x[is_finite], shares[is_finite], ".", markersize=1.5, label="error", rasterized=True)
    if not is_finite.all():
        top = {"transform": axes.get_xaxis_transform(), "rasterized": True}
        axes.plot(x[~is_finite], np.full((~is_finite).sum(), 0.98), "rx", label="NaN", **top)
    heights = [shares[is_finite].max(initial=0.0)]
    if standard := claim.against_vulkan():
        _, goal, formula = standard
        limit = survey.allowed(
            Subject.of(claim, formula or goal).search, search, keys, bool(formula)
        )
        limit = limit / survey.allowed(search, search, keys, False)
        axes.plot(
            x, np.where(limit < np.inf, limit, np.nan), "-", color="black", label="Vulkan's limit"
        )
        heights += [limit[limit < np.inf].max(initial=0.0)]
    if error.proved is not None:
        axes.axhline(error.proved, linestyle="--", color="green", label="proved bound")
    sizes = np.abs(x[np.isfinite(x)])
    if sizes.max(initial=0.0) > _WIDE:
        axes.set_xscale("symlog")
    typical = np.median(shares[is_finite]) if is_finite.any() else 0.0
    floor = max(typical, 1.0 if error.unit == "ulp" else max(heights) / _WIDE**2)
    if floor and max(heights) > 100 * floor:
        axes.set_yscale("symlog", linthresh=floor)
    axes.set_ylim(bottom=0)
    axes.set_xlabel(str(search.problem.variables[0].detail).removesuffix(".0"))
    axes.set_ylabel("error in ulps" if error.unit == "ulp" else "absolute error")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
