"""Fit the members in bags, and stack each kind of member on the validation rows."""

from dataclasses import replace

import numpy as np

from bnclassify.data.column_rules import ColumnRule
from bnclassify.data.schema import EncodedRows, Schema
from bnclassify.data.weights import pool_design_effects
from bnclassify.ensemble.bagging import (
    MAX_BAG_ROWS,
    ShuffledRows,
    find_varying_features,
    split_bags,
)
from bnclassify.ensemble.boosting import Booster, run_boosting
from bnclassify.ensemble.features import BinnedFeatures, discretize_features, estimate_prior
from bnclassify.ensemble.kdb import FeatureInformation, fit_random_kdb
from bnclassify.ensemble.kernel_density import fit_kernel_density
from bnclassify.ensemble.member_weights import fit_term_weights
from bnclassify.ensemble.model import Ensemble, Member, MissingPatterns
from bnclassify.ensemble.student_density import fit_student_member
from bnclassify.ensemble.target_encoding import fit_target_encoding, select_encoded_sets
from bnclassify.inference.joint import scores_to_log_probabilities
from bnclassify.structure.chance_correction import correct_for_chance
from bnclassify.utils.arrays import Floats, Ints
from bnclassify.utils.runtime import map_parallel, serial_blas

_KINDS = ("kdb", "conditional", "gaussian", "kernel")
_INITIAL_WEIGHTS, _REGULARIZATION_STRENGTH = (0.4, 0.4, 0.2, 0.1), 2.0
_KNOTS = (0.0, 0.25, 0.7)  # the fractions of missing values at which weights are fitted
_MAX_MASKING_RATE = 0.8
_MAX_VALIDATION_ROWS, _MAX_VALIDATION_SCORES = 4000, 2**18  # over all bags
_KDBS_PER_BAG = 2
_MIN_KERNEL_GAIN = 0.001  # in log loss; the kernel density is slow to predict


def fit_ensemble(
    schema: Schema, rows: EncodedRows, rules: list[ColumnRule], seed: int, *, store_rows: bool
) -> Ensemble:
    """Return the ensemble fitted to `rows`, whose numeric features are not yet binned."""
    class_count, generator = int(schema.sizes[-1]), np.random.default_rng(seed)
    row_weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    class_weights = np.bincount(rows.codes[-1], row_weights, class_count)
    effects = pool_design_effects(rows.design_effects, class_weights, len(rows))
    features, codes = discretize_features(
        schema, rows if effects is None else rows.divide_weights(effects), rules
    )
    prior = estimate_prior(class_weights / (1 if effects is None else effects[-1]))
    missing_state_features = np.flatnonzero(features.missing_codes >= 0)
    varying_features = find_varying_features(codes, row_weights)
    model = Ensemble(
        features.schema,
        prior,
        members=(),
        weights=np.empty((len(_KNOTS), 0)),
        knots=np.array(_KNOTS),
        importance=np.zeros(len(schema.features)),
        patterns=MissingPatterns.from_codes(
            codes, missing_state_features, features.missing_codes[missing_state_features]
        ),
        relevance=np.zeros(len(schema.features)),
        hubs=varying_features[:0],
        dependence=np.empty((0, 0)),
    )
    if not len(varying_features) or class_count < 2:
        return model
    shuffled = ShuffledRows.from_weights(
        codes, row_weights, varying_features, generator, has_copies=effects is not None
    )
    # Members score likelihood ratios, so they can be fitted under the classes of these rows.
    features = replace(
        features, prior=estimate_prior(np.bincount(shuffled.codes[-1], None, class_count))
    )
    with serial_blas:
        information = FeatureInformation.from_codes(features, varying_features, shuffled.codes)
        relevance, importance = np.zeros((2, len(schema.features)))
        relevance[varying_features] = correct_for_chance(information.relevance, information.counts)
        importance[varying_features] = information.relevance + 1e-6
        model = replace(
            model,
            prior=features.prior,
            relevance=relevance,
            importance=importance / importance.sum(),
            hubs=varying_features[information.hubs],
            dependence=information.dependence,
        )
        members, validation_codes, scores = _fit_members(
            model, features, information, shuffled, generator, store_rows=store_rows
        )
        weights, loss = _fit_kind_weights(model, validation_codes, scores[:-1])
        if store_rows:
            kernel_weights, kernel_loss = _fit_kind_weights(model, validation_codes, scores)
            min_gain = _MIN_KERNEL_GAIN + 3 / max(validation_codes.shape[1], 1)
            is_useful = loss - kernel_loss >= min_gain
            members, weights = (members, kernel_weights) if is_useful else (members[:-1], weights)
    kinds = np.array([_KINDS.index(member.kind) for member in members])
    weights = weights[:, kinds] / np.bincount(kinds)[kinds]
    return replace(model, prior=prior, members=members, weights=weights)


def _fit_members(
    model: Ensemble,
    features: BinnedFeatures,
    information: FeatureInformation,
    shuffled: ShuffledRows,
    generator: np.random.Generator,
    *,
    store_rows: bool,
) -> tuple[tuple[Member, ...], Ints, Floats]:
    """Return the members, the validation codes (intact and masked), and each kind's scores."""
    codes, varying, class_count = shuffled.codes, information.varying_features, len(features.prior)
    categories = information.ranked_features[~features.is_numeric[information.ranked_features]]
    distinct_codes = codes.take(
        np.unique(shuffled.observation_ids, return_index=True)[1][:MAX_BAG_ROWS], axis=1
    )
    encoded_sets = select_encoded_sets(categories, features.schema.sizes, codes[:, :MAX_BAG_ROWS])
    bag_rows = split_bags(
        shuffled.stratified_ids, min(_MAX_VALIDATION_ROWS, _MAX_VALIDATION_SCORES // class_count)
    )
    generators, cost = generator.spawn(len(bag_rows)), 2e4 * codes.shape[1]

    def create_booster(bag: int) -> Booster:
        (training_rows, validation_rows), bag_generator = bag_rows[bag], generators[bag]
        # Target encodings depend on the row order, so each bag has a different one.
        training, first_copies = shuffled.permute_observations(training_rows, bag_generator)
        encodings = [
            fit_target_encoding(feature, training, first_copies, features.prior)
            for feature in encoded_sets
        ]
        return Booster(
            features,
            varying,
            encodings,
            training,
            codes.take(validation_rows, axis=1),
            bag_generator,
        )

    def fit_and_score_bag(bag: int) -> tuple[list[Member], Ints, Floats]:
        training_codes, validation_codes = (codes.take(rows, axis=1) for rows in bag_rows[bag])
        bag_generator, masked_codes = generators[bag], validation_codes.copy()
        draws = bag_generator.random((len(varying), validation_codes.shape[1]))
        is_masked = draws < bag_generator.uniform(0, _MAX_MASKING_RATE, draws.shape[1])
        masked_codes[varying] = np.where(
            is_masked, features.missing_codes[varying, None], validation_codes[varying]
        )
        test_codes = model.patterns.mask_unseen_patterns(
            np.hstack((validation_codes, masked_codes))
        )
        # Selecting features with the validation labels would bias the validation scores.
        bag_information = FeatureInformation.from_codes(features, varying, training_codes)
        kdbs = [
            fit_random_kdb(features, bag_information, training_codes, bag_generator)
            for _ in range(_KDBS_PER_BAG)
        ]
        scores = np.zeros((len(_KINDS), class_count, test_codes.shape[1]))
        scores[0] = np.mean([member.compute_scores(test_codes) for member in kdbs], axis=0)
        scores[1] = boosted[bag].compute_scores(test_codes)
        if student := fit_student_member(features, bag_information.ranked_features, training_codes):
            scores[2] = student.compute_scores(test_codes)
        if store_rows:
            density = fit_kernel_density(features, bag_information, distinct_codes)
            scores[3] = density.compute_scores(
                test_codes, np.tile(shuffled.observation_ids[bag_rows[bag][1]], 2)
            )
        return [*kdbs, boosted[bag]], test_codes, scores

    boosted = run_boosting(list(map_parallel(create_booster, range(len(bag_rows)), cost / 10)))
    bags, test_codes, scores = zip(
        *map_parallel(fit_and_score_bag, range(len(bag_rows)), cost, "Fitting"), strict=True
    )
    student = fit_student_member(features, information.ranked_features, codes[:, :MAX_BAG_ROWS])
    densities = [fit_kernel_density(features, information, distinct_codes)] if store_rows else []
    members = (
        *(member for bag in bags for member in bag),
        *([student] if student else []),
        *densities,
    )
    return members, np.hstack(test_codes), np.dstack(scores)


def _fit_kind_weights(
    model: Ensemble, validation_codes: Ints, scores: Floats
) -> tuple[Floats, float]:
    """Return the weight of each kind at each knot, and the mean log loss that they reach."""
    terms = np.vstack(
        [knot_weights * scores for knot_weights in model.compute_knot_weights(validation_codes)]
    )
    initial_weights = np.tile(_INITIAL_WEIGHTS[: len(scores)], len(_KNOTS))
    weights = fit_term_weights(
        terms, validation_codes[-1], model.prior, initial_weights, _REGULARIZATION_STRENGTH
    )
    log_posteriors = scores_to_log_probabilities(
        np.tensordot(weights, terms, 1) + np.log(model.prior)[:, None]
    )
    losses = -log_posteriors[np.arange(len(log_posteriors)), validation_codes[-1]]
    return weights.reshape(len(_KNOTS), -1), float(losses.sum() / max(len(losses), 1))
