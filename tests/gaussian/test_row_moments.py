import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from bnclassify.core.families import Families
from bnclassify.data.reader import TrainingDataReader
from bnclassify.gaussian.row_moments import RowMoments


@pytest.mark.parametrize("strategy", ["direct", "cached", "cubes"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_each_strategy_matches_numpy(strategy, is_weighted):
    rng, n = np.random.default_rng(0), 12_000
    states = {f"s{i}": pd.Categorical(rng.integers(0, 2 + i % 3, n)) for i in range(8)}
    X = pd.DataFrame(states | {f"x{i}": rng.normal(size=n) * 10**i for i in range(7)})
    X = X.mask((rng.random(X.shape) < 0.1) & X.columns.isin(["s7", "x6"]))
    weights = rng.integers(1, 4, n) if is_weighted else None
    schema, rows = TrainingDataReader(bins=None).read(X, rng.integers(0, 3, n), weights)
    source, weights = RowMoments(schema, rows, strategy), np.ones(n) if weights is None else weights
    # All pairs of the complete columns, by two categories and the class: a cacheable pass.
    source.compute_moments(Families.from_members([[*range(8, 14), 0, 1, 15]], schema.sizes))
    for _ in range(4):
        parent_sets = (rng.permutation(16)[: rng.integers(0, 5)].tolist() for _ in range(25))
        member_sets = [[*dict.fromkeys([rng.integers(8, 15), *parents])] for parents in parent_sets]
        actual = source.compute_moments(
            families := Families.from_members(member_sets, schema.sizes)
        )
        for family, members in enumerate(member_sets):
            continuous = [v for v in members if source.continuous[v]]
            discrete = [v for v in members if not source.continuous[v]]
            cell = rng.integers(families.cell_counts[family])
            codes = np.array(np.unravel_index(cell, schema.sizes[discrete] if discrete else (1,)))
            mask = (rows.codes[discrete] == codes[:, None]).all(axis=0)
            mask &= ~np.isnan(rows.numbers[continuous]).any(axis=0)
            values = rows.numbers[continuous][:, mask] / actual.scale.unit[continuous, None]
            index, width = families.offsets[family] + cell, len(continuous)
            assert actual.weight[index] == weights[mask].sum()
            assert_allclose(actual.mean[index, :width], np.average(values, 1, weights[mask]), 1e-8)
            expected = np.cov(values, aweights=weights[mask], bias=True) * weights[mask].sum()
            assert_allclose(actual.scatter[index, :width, :width], expected, atol=1e-9)
    assert bool(source._cubes) == (strategy != "direct")
