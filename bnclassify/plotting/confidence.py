"""The graph of arc frequencies across resamples."""

from collections.abc import Mapping

from bnclassify.core.graphs import Arc
from bnclassify.learning.model import Model
from bnclassify.plotting.scene import SURE_PRESENCE, Link, Scene

_MIN_PRESENCE = 0.15  # for drawing an arc outside the consensus
_MIN_DIRECTION_AGREEMENT = 0.75  # the fraction of resamples, for drawing an arrowhead


def build_confidence_scene(
    model: Model,
    frequencies: Mapping[Arc, tuple[float, float]],
    consensus_arcs: list[Arc],
    n_resamples: int,
) -> Scene:
    """Return the scene of all frequent arcs; `frequencies` maps arcs to (presence, direction)."""
    scene = Scene.from_model(model)
    scene.links, scene.outside_blanket, scene.is_resampled = [], set(), True
    seen_pairs, consensus, n_omitted = set[frozenset[int]](), set(consensus_arcs), 0
    for arc in [*consensus_arcs, *frequencies]:
        if frozenset(arc) in seen_pairs:
            continue
        seen_pairs.add(frozenset(arc))
        presence, direction = frequencies[arc]
        kind = (
            "doubtful"
            if arc not in consensus
            else "plain"
            if presence >= SURE_PRESENCE
            else "likely"
        )
        if kind == "doubtful" and presence < _MIN_PRESENCE:
            n_omitted += 1
        else:
            scene.links.append(
                Link(*arc, presence, kind, directed=direction >= _MIN_DIRECTION_AGREEMENT)
            )
    scene.notes.append(f"Percentages are of {n_resamples:,} resamples.")
    if n_omitted:
        scene.notes.append(f"Not drawn: {n_omitted:,} found in under {_MIN_PRESENCE:.0%}.")
    return scene
