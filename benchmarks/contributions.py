"""Shapley contributions of a TAN on the credit table, beside shap's KernelExplainer.

Both estimate the same values: the rival's background is one row of missing values, so that the
network sums out for it too. Errors are against the exact values, from all 2**20 coalitions.
"""

import numpy as np
import shap
from harness import format_seconds, measure_seconds, print_heading, print_row

import bnclassify as bn
from bnclassify.analysis import shapley

CHECKED = 12


def main():
    X, y = bn.datasets.load_credit()
    model = bn.TAN().fit(X, y)
    many = X.sample(10_000, replace=True, random_state=0)
    own_result = measure_seconds(lambda: model.contributions(many, "bad")) / len(many)
    estimate = model.contributions(X[:CHECKED], "bad").to_numpy()
    rows, labels = model._encode(X[:CHECKED]), np.zeros(CHECKED, int)  # "bad" is the first class
    exact = shapley.compute_shapley_values(model._model, rows, labels, "exact")

    def errors(values):
        apart = np.abs(values - exact)
        return f"{np.sqrt((apart**2).mean()):.4f}", f"{apart.max():.4f}"

    print_heading("explainer", "time a row", "root mean square error", "largest error", "ratio")
    print_row("`contributions`", format_seconds(own_result), *errors(estimate), "")
    # The rival needs numbers, so it gets the same model fitted on the codes of the categories.
    coded = X.apply(lambda c: c if c.dtype.kind in "if" else c.astype("category").cat.codes)
    text = [X[name].dtype.kind not in "if" for name in X]
    twin = bn.TAN(categorical_features=text).fit(coded.to_numpy(float), y)
    rows, nothing = coded[:CHECKED].to_numpy(float), np.full((1, X.shape[1]), np.nan)
    rival = shap.KernelExplainer(lambda part: -np.diff(twin.predict_log_proba(part))[:, 0], nothing)
    for n_samples in (512, 2048, 4096, 8192):

        def explain(n_samples=n_samples):
            return rival.shap_values(rows, nsamples=n_samples, l1_reg=0, silent=True)

        peer_result = measure_seconds(explain) / CHECKED
        print_row(
            f"`KernelExplainer`, {n_samples:,} samples",
            format_seconds(peer_result),
            *errors(explain()),
            f"{peer_result / own_result:.0f}x",
        )


if __name__ == "__main__":
    main()
