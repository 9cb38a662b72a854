"""Chart the MLE against the predictive as rows grow. An argument names the output folder."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from bnclassify import GaussianBayes

SIZES = [10, 15, 20, 30, 50, 100, 200, 500, 1000]
REPEATS = 30

rng = np.random.default_rng(0)
mixing = np.eye(6) + 0.3 * rng.normal(size=(2, 6, 6))


def draw(n):
    """Return rows of two classes, each a six-dimensional Gaussian with its own covariance."""
    y = np.arange(n) % 2
    return np.einsum("nij,nj->ni", mixing[y], rng.normal(size=(n, 6))) + 0.7 * y[:, None], y


X_test, y_test = draw(2000)
figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
samples = [[draw(n) for _ in range(REPEATS)] for n in SIZES]
for parameters, label, colour in [("mle", "MLE", "#D55E00"), ("bayes", "predictive", "#0072B2")]:
    model = GaussianBayes(parameters=parameters)
    own = np.array(
        [
            [model.fit(X, y).predict_proba(X_test)[np.arange(2000), y_test] for X, y in group]
            for group in samples
        ]
    )
    left.plot(SIZES, (own < 0.5).mean(axis=(1, 2)), "o-", color=colour, label=label)
    right.plot(SIZES, -np.log(own.clip(1e-15)).mean(axis=(1, 2)), "o-", color=colour)

left.set(xscale="log", xlabel="training rows", ylabel="test error")
right.set(xscale="log", yscale="log", xlabel="training rows", ylabel="test log loss")
left.legend(frameon=False)
for axes in (left, right):
    axes.spines[["top", "right"]].set_visible(False)

folder = Path(sys.argv[1] if sys.argv[1:] else "output")
folder.mkdir(exist_ok=True)
with plt.rc_context({"svg.fonttype": "none", "svg.hashsalt": "0"}):
    figure.savefig(folder / "mle-and-predictive.svg", metadata={"Date": None})
print(f"Wrote {folder / 'mle-and-predictive.svg'}")
