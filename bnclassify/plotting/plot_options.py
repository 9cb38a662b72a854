"""The validated appearance options of a graph."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from bnclassify.utils.errors import check_choice, require


@dataclass(frozen=True)
class PlotOptions:
    """The arguments of `plot` that affect appearance but not content."""

    direction: str = "auto"
    size: tuple[float, float] | None = None
    font_size: float = 12
    title: str | None = None

    def __post_init__(self) -> None:
        check_choice("direction", self.direction, ("auto", "TB", "LR", "BT", "RL"))
        size, font_size = self.size, self.font_size
        require(
            size is None
            or (np.shape(size) == (2,) and all(_is_in_range(side, 0.5, 200) for side in size)),
            f"size must be a width and a height, from 0.5 to 200 inches; got {size!r}.",
        )
        require(
            _is_in_range(font_size, 4, 72),
            f"font_size must be from 4 to 72 points; got {font_size!r}.",
        )


def _is_in_range(value: Any, low: float, high: float) -> bool:
    return isinstance(value, Real) and low <= float(value) <= high
