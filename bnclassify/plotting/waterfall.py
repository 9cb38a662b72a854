"""The rows of a waterfall, shared by the chart and the report."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from bnclassify.analysis.row_explanation import ExplanationValues
from bnclassify.plotting.style import format_name, format_percent, format_state
from bnclassify.utils.arrays import Floats

_MIN_VISIBLE_CONTRIBUTION = 0.005  # anything smaller is formatted as 0.00


@dataclass(frozen=True)
class WaterfallSteps:
    """The contributions between the prior and posterior log odds, the largest first.

    Attributes
    ----------
    names, texts : list of str
        The label and the formatted value of the prior, each step and the posterior.
    sizes : list of float
        The contribution of each step.
    cumulative_log_odds : ndarray of shape (n_steps + 1,)
        The log odds before the first step and after each step, with infinities clipped.
    """

    names: list[str]
    texts: list[str]
    sizes: list[float]
    cumulative_log_odds: Floats

    @classmethod
    def from_breakdown(cls, breakdown: ExplanationValues, max_features: int) -> WaterfallSteps:
        """Return at most `max_features` steps, summing the smallest contributions into one."""
        values = breakdown.contributions.to_numpy()
        order = np.argsort(-np.abs(values), kind="stable")
        n_displayed = min(
            max_features - 1, int((~(np.abs(values) < _MIN_VISIBLE_CONTRIBUTION)).sum())
        )
        displayed = order if len(order) <= max_features else order[:n_displayed]
        names = [
            f"{format_name(feature)}: {format_state(state)}"
            for feature, state in breakdown.states.iloc[displayed].items()
        ]
        sizes = values[displayed].tolist()
        if len(displayed) < len(order):
            names.append(f"{len(order) - len(displayed)} other features")
            sizes.append(values[order[len(displayed) :]].sum())
        with np.errstate(invalid="ignore"):
            log_odds = np.cumsum([breakdown.prior_log_odds, *sizes])
        # Infinite log odds are clipped to beyond the largest finite value.
        limit = 1.5 * np.abs(log_odds[np.isfinite(log_odds)]).max(initial=1.0) + 1
        prior_text, posterior_text = (
            format_percent(float(expit(odds)))
            for odds in (breakdown.prior_log_odds, breakdown.posterior_log_odds)
        )
        return cls(
            ["prior", *names, "posterior"],
            [prior_text, *(f"{size:+z.2f}" for size in sizes), posterior_text],
            sizes,
            np.nan_to_num(log_odds, posinf=limit, neginf=-limit),
        )
