"""The Graphviz drawing of a model."""

from pathlib import Path

from bnclassify.analysis.queries import (
    compute_posteriors,
    get_observed_state,
    replace_impossible_row,
)
from bnclassify.data.schema import EncodedRows
from bnclassify.learning.model import Model
from bnclassify.plotting import graphviz, labels, layout, page_fitting
from bnclassify.plotting.labels import NodeBelief
from bnclassify.plotting.plot_options import PlotOptions
from bnclassify.plotting.scene import Scene
from bnclassify.plotting.style import drawing_lock, format_state
from bnclassify.utils.errors import check_choice
from bnclassify.utils.files import PathLike, write_atomically

_WRAP_WIDTHS = 240, 26, 16  # in characters; tried in order until the graph fits


class Graph:
    """A drawing of a model, from `plot`. A notebook shows it as it is.

    Attributes
    ----------
    notes : list of str
        What the drawing folds or leaves out; also written under it.
    """

    def __init__(
        self,
        scene: Scene,
        beliefs: dict[int, NodeBelief] | None = None,
        options: PlotOptions | None = None,
    ) -> None:
        self.notes = scene.notes
        self.scene, self._beliefs, self._options = scene, beliefs or {}, options or PlotOptions()
        self._dot: str | None = None

    def to_dot(self) -> str:
        """Return the drawing in Graphviz's DOT language."""
        if self._dot is None:
            scene, look, beliefs = self.scene, self._options, self._beliefs
            node_variants = (
                {
                    node: labels.build_node_attributes(
                        scene, node, beliefs.get(node), look.font_size, wrap_width
                    )
                    for node in scene.nodes
                }
                for wrap_width in _WRAP_WIDTHS
            )
            fitted = page_fitting.choose_layout(scene, node_variants, look)
            width = int(fitted.geometry.width)
            legend = labels.format_legend(
                scene, look.font_size, evidence=bool(beliefs), width=width
            )
            self._dot = layout.to_dot(scene, fitted.nodes, fitted.arrangement, legend, look)
        return self._dot

    def to_svg(self) -> str:
        """Return the drawing as an SVG element, with its text as text."""
        return graphviz.to_svg(self.to_dot())

    def save(self, path: PathLike) -> None:
        """Write the drawing to a .svg, .png, .pdf or .dot file."""
        suffix = Path(path).suffix.lower()
        check_choice("The suffix of the path", suffix, (".svg", ".png", ".pdf", ".dot", ".gv"))
        if suffix in (".png", ".pdf"):
            with drawing_lock:
                from bnclassify.plotting.fonts import find_font_families

                find_font_families(self.to_dot())  # warns of missing glyphs; Graphviz does not
            content = graphviz.render(self.to_dot(), suffix[1:])
        else:
            content = (self.to_svg() if suffix == ".svg" else self.to_dot()).encode()
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(content)

    _repr_svg_ = to_svg

    def __repr__(self) -> str:
        return f"<Graph of {len(self.scene.nodes)} nodes: show it in a notebook, or .save(path)>"


def compute_node_beliefs(model: Model, row: EncodedRows, nodes: list[int]) -> dict[int, NodeBelief]:
    """Return the observed value or the posterior of each of `nodes`, given evidence `row`."""
    schema, observed = model.schema, model.schema.get_observed_mask(row)[:, 0]
    by_node = {
        node: NodeBelief(format_state(get_observed_state(schema, row, node)), True)
        for node in nodes
        if observed[node]
    }
    row = replace_impossible_row(model, row)
    hidden = [
        node
        for node in nodes
        if not observed[node] and (model.is_generative or node == len(schema.features))
    ]
    for node, posterior in zip(hidden, compute_posteriors(model, row, hidden), strict=True):
        by_node[node] = NodeBelief(posterior, False)
    return {node: by_node.get(node, NodeBelief("", False)) for node in nodes}
