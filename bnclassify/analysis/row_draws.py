"""Class scores under posterior draws of the tables, for rows that need no marginalization.

Such a row reads one cell of each table for each class, so its scores are a sparse product with the
drawn log probabilities. The cells are cut into blocks, and each block has its own generator. Only
the blocks that some row reads are drawn, and a block's draws do not depend on the rows.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from bnclassify.core.families import Families
from bnclassify.data.schema import EncodedRows
from bnclassify.learning.dirichlet import DirichletPosterior
from bnclassify.learning.model import PredictiveModel
from bnclassify.learning.table_model import TableModel
from bnclassify.utils.arrays import Flags, Floats, Ints, log
from bnclassify.utils.runtime import map_parallel, raise_if_cancelled, split_range

_DRAWS_PER_TASK = 128
_BLOCK_CELLS = 64  # enough to amortize seeding a generator
_BLOCKS_PER_PRODUCT = 128  # bounds the memory of the drawn log probabilities


def have_observed_parents(model: TableModel, codes: Ints) -> Flags:
    """Return whether `draw_cell_scores` supports each row: no parent feature may be missing."""
    posterior = model.require_posterior("A credible interval")
    if not isinstance(posterior, DirichletPosterior) or posterior.concentrations.min() <= 0:
        return np.zeros(codes.shape[1], bool)
    is_parent = np.isin(np.arange(len(codes) - 1), posterior.families.members[:, 1:])
    return np.asarray(codes[:-1][is_parent].min(axis=0, initial=0) >= 0)


def draw_cell_scores(model: PredictiveModel, rows: EncodedRows, n_draws: int, seed: int) -> Floats:
    """Return log posteriors, up to a constant, of shape (n_classes, n_rows, n_draws)."""
    assert isinstance(model, TableModel)
    posterior, variable_count = model.posterior, len(rows.codes)
    assert isinstance(posterior, DirichletPosterior)
    for network, span in enumerate(split_range(len(posterior.families), variable_count)):
        families = posterior.families.take(span)
        # In a single network, a table without the class scales every class alike.
        is_drawn = families.contains_any(np.arange(variable_count) == variable_count - 1)
        is_drawn |= len(model.networks) > 1
        is_drawn[-1] &= model.class_prior is None
        scores: Floats = model.networks.log_weights[network] + _draw_network_scores(
            _build_indicator(families, is_drawn, rows.codes),
            posterior.concentrations[posterior.families.offsets[span.start] :],
            families.row_starts,
            n_draws,
            (seed, network),
        ).reshape(-1, len(rows), n_draws)
        if network == 0:
            total = scores
        else:
            np.logaddexp(total, scores, out=total)
    return total if model.class_prior is None else total + log(model.class_prior)[:, None, None]


def _build_indicator(families: Families, is_drawn: Flags, codes: Ints) -> sparse.csc_array:
    """Return the cells that each class and row reads, of shape (n_classes * n_rows, n_cells)."""
    members, strides, labels = families.members, families.strides, np.arange(families.sizes[-1])
    is_class, row_count = members == len(codes) - 1, codes.shape[1]
    family, row = np.nonzero(is_drawn[:, None] & (is_class[:, :1] | (codes[members[:, 0]] >= 0)))
    cells = np.einsum("fs,fsr->fr", strides * (~is_class & (members >= 0)), codes[members])
    cells = (families.offsets[:-1, None] + cells)[family, row]
    cells = cells + np.outer(labels, (strides * is_class).sum(axis=1)[family])
    coordinates = (labels[:, None] * row_count + row).ravel(), cells.ravel()
    shape = len(labels) * row_count, families.offsets[-1]
    return sparse.csc_array((np.ones(cells.size), coordinates), shape)


def _draw_network_scores(
    indicator: sparse.csc_array,
    concentrations: Floats,
    starts: Ints,
    n_draws: int,
    seed: tuple[int, int],
) -> Floats:
    """Return `indicator` times `n_draws` draws of the distributions that begin at `starts`."""
    # Block i is the distributions from bounds[i] to bounds[i + 1], and its cells lie between edges.
    bounds = np.union1d(starts.searchsorted(range(0, starts[-1], _BLOCK_CELLS)), len(starts) - 1)
    edges, scores = starts[bounds], np.zeros((indicator.shape[0], n_draws))
    blocks, batches = np.flatnonzero(np.diff(indicator.indptr[edges])), []
    for span in split_range(len(blocks), _BLOCKS_PER_PRODUCT):
        cells = np.concatenate([np.arange(*edges[block : block + 2]) for block in blocks[span]])
        batches.append((blocks[span], indicator[:, cells].tocsr()))

    def draw_blocks(batch: Ints, draws: slice) -> Iterator[Floats]:
        for block in batch.tolist():
            raise_if_cancelled()
            generator = np.random.Generator(np.random.SFC64([*seed, block, draws.start]))
            block_starts = starts[bounds[block] : bounds[block + 1] + 1]
            yield draw_log_dirichlet(
                concentrations, block_starts, draws.stop - draws.start, generator
            )

    def add_draws(draws: slice) -> None:
        for batch, matrix in batches:
            scores[:, draws] += matrix @ np.concatenate([*draw_blocks(batch, draws)])

    cost = n_draws * (30.0 * np.diff(edges)[blocks].sum() + indicator.nnz)
    list(map_parallel(add_draws, split_range(n_draws, _DRAWS_PER_TASK), cost, "Drawing"))
    return scores


def draw_log_dirichlet(
    concentrations: Floats, starts: Ints, n_draws: int, generator: np.random.Generator
) -> Floats:
    """Return log probabilities of shape (n_cells, n_draws), for consecutive distributions.

    Distribution i has the parameters ``concentrations[starts[i] : starts[i + 1]]``.
    """
    shapes, offsets = concentrations[starts[0] : starts[-1], None], starts[:-1] - starts[0]
    gammas = generator.standard_gamma(shapes + (shapes < 1), (len(shapes), n_draws))
    logs, small = np.log(gammas), np.flatnonzero(shapes < 1)
    # Gamma(a) is Gamma(a + 1) * U^(1/a), whose logarithm does not underflow for small a.
    logs[small] -= generator.standard_exponential((len(small), n_draws)) / shapes[small]
    gammas[small] = np.exp(logs[small])
    totals = np.add.reduceat(gammas, offsets)
    log_totals = np.log(totals) if totals.min() > 1e-200 else np.logaddexp.reduceat(logs, offsets)
    return np.asarray(logs - log_totals.repeat(np.diff(starts), axis=0))
