"""With NUMBA_DISABLE_JIT=1, the kernels run as Python and give the compiled results."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose
from sklearn.base import clone

import bnclassify as bn
from tests.support import JOINT_MODELS, make_mixed_table


def compute_results():
    X, y = make_mixed_table(n=60)
    models = [*map(clone, JOINT_MODELS), bn.TAN(parameters="conditional")]
    results = {repr(model): model.fit(X, y).predict_proba(X) for model in models}
    small = X[["colour", "width"]][:30]
    results["auto"] = bn.AutoBayes().fit(small, y[:30]).predict_proba(small)
    counts = np.random.default_rng(0).poisson(1, (60, 9))
    results["multinomial"] = bn.MultinomialBayes().fit(counts, y).predict_proba(counts)
    model = bn.TAN().fit(X, y)
    results["contributions"] = model.contributions(X[:3]).to_numpy()
    results["intervals"] = model.predict_proba_interval(X[:3], n_draws=20)
    return results


def test_results_equal_the_compiled_ones(tmp_path):
    script = (
        "import sys, numba, numpy; from tests.utils.test_interpreted import compute_results; "
        "assert numba.config.DISABLE_JIT; numpy.savez(sys.argv[1], **compute_results())"
    )
    subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", script, tmp_path / "results.npz"],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        cwd=Path(__file__).parents[2],
        check=True,
    )
    with np.load(tmp_path / "results.npz") as actual:
        for name, expected in compute_results().items():
            # Boosting breaks ties between splits by float32 rounding, and then draws other tables.
            tolerance = 0.15 if name == "auto" else 1e-5
            assert_allclose(actual[name], expected, atol=tolerance, err_msg=name)
