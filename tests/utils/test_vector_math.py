import numba
import numpy as np
from numpy.testing import assert_allclose

from bnclassify.utils.vector_math import exp, log, log1p


@numba.njit
def _evaluate_both(x):
    return log(x), exp(-x)


def test_they_are_near_to_numpys():
    x = np.concatenate((np.logspace(-299, 299, 500), np.linspace(0.01, 50, 2000)))
    logs, exps = np.array(list(map(_evaluate_both, x))).T
    assert_allclose(logs, np.log(x), rtol=0, atol=1e-10)
    assert_allclose(exps, np.exp(-x), rtol=0, atol=1e-11)


def test_small_values_keep_their_digits():
    both, x = numba.njit(lambda x: (log1p(x), exp(-x))), np.logspace(-200, 2.8, 500)
    assert_allclose([both(value) for value in x], np.c_[np.log1p(x), np.exp(-x)], rtol=1e-12)
