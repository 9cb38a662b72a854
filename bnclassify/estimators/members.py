"""The members of an ensemble, as a lazy sequence."""

from collections.abc import Callable, Sequence
from typing import Any


class LazyMembers(Sequence[Any]):
    """The members of an ensemble, each built when it is asked for."""

    def __init__(self, length: int, build: Callable[[int], Any]) -> None:
        self._indices, self._build = range(length), build

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: Any) -> Any:
        selected = self._indices[index]
        return (
            self._build(selected)
            if isinstance(selected, int)
            else [self._build(n) for n in selected]
        )

    def __repr__(self) -> str:
        return f"<{len(self)} fitted classifiers>"
