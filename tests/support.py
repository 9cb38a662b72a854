"""Random tables and slow, obvious references that the tests share."""

import itertools
import warnings

import numpy as np
import pandas as pd
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

import bnclassify as bn

with warnings.catch_warnings(action="ignore"):
    from pgmpy.inference import VariableElimination

NETWORKS = [
    bn.NaiveBayes(),
    bn.NaiveBayes(weights="conditional"),
    bn.NaiveBayes(arc_prior=0.5),
    bn.SPODE(),
    bn.TAN(),
    bn.TAN(criterion="bic", parameters="bayes"),
    bn.TAN(em=True),
    bn.KDB(),
    bn.KDB(k="auto"),
    *(bn.SemiNaiveBayes(search=search) for search in ("arcs", "forward", "backward")),
    bn.BeliefNetwork(),
    bn.BeliefNetwork(search="hill_climb", criterion="k2", augmented=True, max_parents=3),
    bn.FullBayes(),
    bn.TAN(parameters="conditional", missing="marginalize"),
]
AVERAGES = [
    bn.AODE(),
    bn.AODE(order=2, weights="information"),
    bn.AODE(weights="marginal_likelihood"),
]
GAUSSIANS = [bn.GaussianBayes(covariance=kind) for kind in ("full", "tied", "tree", "diagonal")]
UNBINNED = [bn.TAN(bins=None), bn.BeliefNetwork(bins=None)]
JOINT_MODELS = [*NETWORKS, *AVERAGES, *GAUSSIANS, *UNBINNED]
EVERY_MODEL = [*JOINT_MODELS, bn.AutoBayes()]
DEFAULTS = [model for model in EVERY_MODEL if repr(model).endswith("()")]


def make_mixed_table(seed=0, n=300, gaps=0.1):
    """Return dependent text, numeric and boolean columns with gaps, and three classes."""
    rng = np.random.default_rng(seed)
    y = rng.choice(3, n, p=[0.5, 0.3, 0.2])
    colour = np.where(rng.random(n) < 0.6, y, rng.integers(0, 3, n))
    shape = np.where(rng.random(n) < 0.7, (colour + y) % 4, rng.integers(0, 4, n))
    width = y + 0.5 * colour + rng.normal(size=n)
    X = pd.DataFrame(
        {
            "colour": np.array(["red", "green", "blue"])[colour],
            "shape": np.array(["ring", "box", "star", "dot"])[shape],
            "width": width,
            "height": 50 + 8 * width + 6 * rng.normal(size=n),
            "flag": rng.random(n) < 0.2 + 0.15 * shape,
        }
    )
    X = X.mask(rng.random(X.shape) < gaps) if gaps else X
    return X, pd.Series(np.array(["ant", "bee", "cow"])[y], name="kind")


def make_random_network(seed, n_nodes=6, density=0.45):
    """Return a pgmpy network on v0, v1, ... whose order of nodes is not a topological one."""
    rng = np.random.default_rng(seed)
    names = [f"v{number}" for number in range(n_nodes)]
    states = {name: list("abcd"[: rng.integers(2, 4)]) for name in names}
    network = DiscreteBayesianNetwork()
    network.add_nodes_from(names)
    order = rng.permutation(names).tolist()
    for position, child in enumerate(order):
        parents = [parent for parent in order[:position] if rng.random() < density][-3:]
        network.add_edges_from((parent, child) for parent in parents)
        sizes = [len(states[parent]) for parent in parents]
        table = rng.dirichlet(np.ones(len(states[child])), int(np.prod(sizes))).T
        used = {name: states[name] for name in (child, *parents)}
        network.add_cpds(TabularCPD(child, len(table), table, parents or None, sizes or None, used))
    return network


def compute_joint_table(network):
    """Return every complete row of a network, and its probability, by brute force."""
    cpds = network.get_cpds()
    states = {cpd.variable: cpd.state_names[cpd.variable] for cpd in cpds}
    table = pd.DataFrame(itertools.product(*states.values()), columns=list(states))
    probability = np.ones(len(table))
    for cpd in cpds:
        cells = tuple(table[v].map(cpd.state_names[v].index) for v in cpd.variables)
        probability *= cpd.values[cells]
    return table[list(network)], probability


def draw_rows(network, n, seed=0):
    table, probability = compute_joint_table(network)
    rows = np.random.default_rng(seed).choice(len(table), n, p=probability)
    return table.iloc[rows].reset_index(drop=True)


def mask_values(X, share, seed=0):
    return X.mask(np.random.default_rng(seed).random(X.shape) < share)


def get_observed(row):
    return {name: value for name, value in row.items() if not pd.isna(value)}


def as_states(model, row):
    """Return the observed cells of a raw row as the states of a model's network."""
    edges = model.bin_edges_
    return {
        name: model.states_[name][np.searchsorted(edges[name], value, "right")]
        if name in edges
        else value
        for name, value in get_observed(row).items()
    }


def query_pgmpy(network, variable, evidence):
    return VariableElimination(network).query([variable], evidence, show_progress=False).values


def get_feature_arcs(model):
    return {arc for arc in model.dag_.edges() if model.target_name_ not in arc}
