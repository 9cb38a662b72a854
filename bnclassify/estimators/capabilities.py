"""Methods that only some models have."""

from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any, cast

from bnclassify.utils.errors import NotDefinedError


def require_capability[Method: Callable[..., Any]](capability: str) -> Callable[[Method], Method]:
    """Expose a method only on a classifier that has `ability`.

    That is "batches", "joint", "posterior", "points" or "tables". On any other
    classifier `hasattr` is false, and using the method raises an error that says why.
    """
    decorator: Callable[[Any], Any] = partial(_ConditionalMethod, capability=capability)
    return decorator


class _ConditionalMethod:
    def __init__(self, method: Any, capability: str) -> None:
        update_wrapper(cast(Any, self), method)  # first, since the method may be one of these
        self._method, self._capability = method, capability

    def __get__(self, classifier: Any, owner: type | None = None) -> Any:
        if classifier is not None and (
            reason := classifier._get_unsupported_reason(self._capability)
        ):
            raise NotDefinedError(f"{self._method.__name__} is not defined: {reason}")
        return self._method.__get__(classifier, owner)
