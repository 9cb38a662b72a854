import json
import signal
import subprocess
import sys
from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from bnclassify.core.families import Families
from bnclassify.core.network_mixture import NetworkMixture
from bnclassify.data.schema import EncodedRows
from bnclassify.inference import planning
from bnclassify.inference.engine import InferenceEngine
from bnclassify.inference.evidence import Evidence
from bnclassify.utils.arrays import log
from bnclassify.utils.runtime import configure_execution, map_parallel


def build_network(parents, sizes, seed=0, zeros=0.0, power=1):
    rng, families = np.random.default_rng(seed), Families.from_parents(parents, np.array(sizes))
    values = rng.random(families.offsets[-1]) ** power * (rng.random(families.offsets[-1]) >= zeros)
    return NetworkMixture(families, log(families.normalize_tables(values)), np.zeros(1))


def build_random_case(seed, n=8):
    """Return a network and codes. Depending on `seed`, it has zeros or needs log space."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(n).tolist()
    parents = [[p for p in order[: order.index(v)] if rng.random() < 0.5][-4:] for v in range(n)]
    sizes = rng.integers(1, 5, n)
    networks = build_network(parents, sizes, seed, 0.2 * (seed % 2), 1 + 80 * (seed % 3 == 0))
    codes = networks.sample(100, rng).astype(np.int8)
    codes[rng.random(codes.shape) < 0.6] = -1
    codes[:, 50:80] = np.where(codes[:, :1] < 0, -1, networks.sample(30, rng))
    return networks, codes


def expand_log_table(networks: NetworkMixture, index, n):
    """Return one table with an axis for every variable."""
    child, *parents = networks.families.get_members(index)
    table = networks.families.get_table(networks.log_tables, index)
    table = table.transpose(np.argsort([*parents, child]))
    return np.expand_dims(table, [v for v in range(n) if v not in (child, *parents)])


def enumerate_log_joint(networks, row):
    """Return the full log joint, with -inf for the states that contradict `row`."""
    joint = reduce(np.add, (expand_log_table(networks, v, len(row)) for v in range(len(row))))
    for grid, code in zip(np.indices(joint.shape, sparse=True), row, strict=True):
        joint = np.where((code < 0) | (grid == code), joint, -np.inf)
    return joint


def marginalize(joint, *variables):
    return logsumexp(joint, tuple(v for v in range(joint.ndim) if v not in variables))


@pytest.fixture(
    params=[
        {"strategy": "plan_per_pattern"},
        {"strategy": "shared_plan"},
        {"strategy": "plan_per_pattern", "tile_size": 1, "message_buffer_size": 1},
    ],
    ids=["plan per pattern", "shared plan", "min-fill plans and small tiles"],
)
def engine_options(request):
    return request.param


@pytest.mark.parametrize("seed", range(6))
def test_sums_maxima_and_posteriors_equal_enumeration(seed, engine_options):
    networks, codes = build_random_case(seed)
    codes[-1, ::2] = -1
    engine = InferenceEngine(networks, **engine_options)
    log_joints = engine.compute_log_marginal(codes, 7)
    (logs, posteriors), (maxima, best) = (
        engine.compute_marginals(codes),
        engine.compute_marginals(codes, maximise=True),
    )
    for index, row in list(enumerate(codes.T))[::3]:
        assert_allclose(
            log_joints[:, index],
            marginalize(enumerate_log_joint(networks, [*row[:7], -1]), 7),
            atol=1e-10,
        )
        joint = enumerate_log_joint(networks, row)
        assert_allclose([logs[index], maxima[index]], [marginalize(joint), joint.max()], atol=1e-10)
        expected = np.exp(
            np.concatenate([marginalize(joint, v) for v in range(8)]) - marginalize(joint)
        )
        assert_allclose(posteriors[index], expected, atol=1e-12)
        states = np.flatnonzero(best[index]) - engine.state_offsets[:-1]
        assert joint[tuple(states)] == pytest.approx(joint.max())


def test_product_larger_than_a_tile_equals_enumeration():
    parents = [[], [], [], [], [0, 1, 2], [1, 2, 3], [0, 3], [0]]
    networks, row = build_network(parents, [9, 8, 9, 7, 2, 2, 2, 3]), [-1] * 4 + [0, 1, 0, -1]
    joint, codes = enumerate_log_joint(networks, row), np.array([row] * 3, np.int8).T.copy()
    assert_allclose(
        InferenceEngine(networks).compute_log_marginal(codes, 7)[:, 2], marginalize(joint, 7)
    )
    expected = np.exp(
        np.concatenate([marginalize(joint, v) for v in range(8)]) - marginalize(joint)
    )
    assert_allclose(InferenceEngine(networks).compute_marginals(codes)[1][2], expected, atol=1e-14)


def test_extreme_opposing_evidence_does_not_underflow(engine_options):
    n = 2000
    families = Families.from_parents([[n]] * n + [[]], np.full(n + 1, 2))
    tables = np.log([0.999, 0.001, 0.001, 0.999] * n + [0.25, 0.75])
    codes = np.repeat(np.array([0] * (n // 2) + [1] * (n // 2) + [-1], np.int8)[:, None], 64, 1)
    logs, posteriors = InferenceEngine(
        NetworkMixture(families, tables, np.zeros(1)), **engine_options
    ).compute_marginals(codes)
    assert_allclose(logs, n / 2 * np.log(0.999 * 0.001))
    assert_allclose(posteriors[:, -2:], [[0.25, 0.75]] * 64)


@pytest.mark.parametrize("seed", range(4))
def test_likelihoods_and_interventions_equal_enumeration(seed):
    networks, _ = build_random_case(seed)
    sizes, row = networks.families.sizes, np.full((8, 1), -1, np.int8)
    row[2] = 0
    likelihoods = {v: np.arange(1.0, sizes[v] + 1) for v in (0, 5, 7)}
    logs = {v: np.log(likelihood) for v, likelihood in likelihoods.items()}
    engine = InferenceEngine(networks).apply_evidence(
        Evidence(EncodedRows(row, np.empty((0, 1))), logs, (2,))
    )
    joint = reduce(
        np.add, (expand_log_table(networks, v, 8) for v in range(8) if v != 2), np.zeros(sizes)
    )
    for v, likelihood in likelihoods.items():
        joint += np.log(likelihood / sizes[v])[np.indices(sizes, sparse=True)[v]]
    assert_allclose(
        engine.compute_log_marginal(row, 7)[:, 0], marginalize(joint[:, :, :1], 7), atol=1e-10
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_plan_written_as_json_serves_any_evidence(seed):
    networks, codes = build_random_case(seed)
    steps = json.loads(
        json.dumps([step._asdict() for step in InferenceEngine(networks).plan_elimination()])
    )
    for row in codes.T[:5]:
        results = {}
        for index, step in enumerate(steps):
            parts = [expand_log_table(networks, v, 8) for v in step["tables"]]
            product = reduce(np.add, parts + [results.pop(n) for n in step["messages"]])
            axis, code = step["variable"], row[step["variable"]]
            product = product if code < 0 else product.take([code], axis)
            results[index] = logsumexp(product, axis, keepdims=True)
            assert results[index].size == networks.families.sizes[step["scope"]].prod()
        assert sum(results.values()).item() == pytest.approx(
            marginalize(enumerate_log_joint(networks, row))
        )


def test_plan_omits_observed_and_barren_variables():
    chain = InferenceEngine(build_network([[], [0], [1], [2], [3]], [2] * 5))
    assert chain.plan_elimination(np.array([0, 1, 0, 1, 1], bool)) == [(1, [1, 2], [], [])]


def test_min_fill_beats_the_smallest_message_on_a_dense_graph():
    rng = np.random.default_rng(1)
    parents = [rng.permutation(v)[:2].tolist() for v in range(80)]
    layout = build_network(parents, [2] * 80).families.layout
    roles = np.full(80, planning.SUMMED, np.int8)
    by_size = planning.make_plan(layout, 0, roles, use_min_fill=False)[1]
    assert planning.make_best_plan(layout, 0, roles)[1].n_operations < 0.8 * by_size.n_operations


def run_long_elimination(n_threads):
    """Start a query that takes hours, printing a line when it begins."""
    pairs = [[a, b] for a in range(17) for b in range(a)]
    engine = InferenceEngine(build_network([[]] * 17 + pairs, [2] * (17 + len(pairs))))
    codes = np.zeros((17 + len(pairs), 100_000), np.int8)
    codes[:17] = -1
    engine.compute_log_marginal(codes[:, :1].copy(), -1)

    def run_query(_):
        print(flush=True)
        return engine.compute_log_marginal(codes, -1)

    with configure_execution(n_threads, False):
        list(map_parallel(run_query, range(2), 1e12))


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
@pytest.mark.parametrize("threads", [1, 2])
def test_sigint_interrupts_elimination(threads):
    script = f"import tests.inference.test_engine as t; t.run_long_elimination({threads})"
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.5)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
