"""Detect labels that are not classes: an identifier, or a misspelling of another label."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from itertools import permutations

from bnclassify.data.identifiers import is_nearly_unique
from bnclassify.utils import limits
from bnclassify.utils.errors import LimitError, SuspectColumnWarning, warn

_MAX_TYPO_ROWS = 3
_MIN_TYPO_RATIO = 20  # rows of the correct label for each row of the typo
_MAX_GROUP_SIZE = 4  # more labels that are this similar are a naming scheme
_OUTER_PUNCTUATION = ".,;:!?'\"` "
_WORD_SEPARATOR = re.compile(r"(?<=[a-z])[-_ ]+(?=[a-z])")
_LONG_WORD = re.compile(r"\b[^\W\d_]{4,20}\b")


def check_unique_labels(label_count: int, row_count: float, *, streaming: bool = False) -> None:
    """Raise LimitError if `y` has a different label in nearly every row."""
    exceeds_limit = label_count > limits.UNIQUE_LABELS
    if exceeds_limit and is_nearly_unique(label_count, row_count, streaming=streaming):
        raise LimitError(
            f"y looks like an identifier: it has {label_count:,} distinct labels in "
            f"{row_count:,.0f} rows, and the limit for such labels is {limits.UNIQUE_LABELS}. "
            "Choose another target or group the labels. If each is a real class, pass them all "
            "to partial_fit as classes."
        )


def warn_of_similar_labels(
    labels: Sequence[Hashable],
    count_rows: Callable[[], Mapping[Hashable, float]],
    known: Collection[Hashable] = (),
) -> None:
    """Warn of labels that differ only by punctuation, or of a rare one-letter typo.

    `count_rows` is called only if some labels are similar. A `known` label was checked before.
    """
    normalized = {label: _normalize(label) for label in {*labels, *known} if isinstance(label, str)}
    groups = defaultdict(set)
    for label, text in normalized.items():
        for key in (text, *_generate_deletions(label.casefold())) if text else ():
            groups[key].add(label)
    small_groups = (group for group in groups.values() if len(group) <= _MAX_GROUP_SIZE)
    pairs = {pair for group in small_groups for pair in permutations(group, 2)}
    pairs = {pair for pair in pairs if pair[0] not in known}
    counts = defaultdict(float, count_rows() if pairs else {})
    findings = []
    for rare, common in sorted(pairs):
        if normalized[rare] == normalized[common]:
            is_suspect = common in known or (counts[rare], common) < (counts[common], rare)
        else:
            is_suspect = counts[rare] <= min(_MAX_TYPO_ROWS, counts[common] / _MIN_TYPO_RATIO)
        if is_suspect:
            findings.append(f"{rare!r} beside {common!r}")
    if findings:
        warn(
            f"y has labels that look like misspellings: {', '.join(findings[:8])}. Each is a "
            "separate class. If they mean the same, correct them with y.replace.",
            SuspectColumnWarning,
        )


def _normalize(label: str) -> str:
    """Return `label` without case, outer punctuation and separators. "A+" and ".5" keep theirs."""
    text = label.casefold().rstrip(_OUTER_PUNCTUATION)
    text = text if re.match(r"\.\d", text) else text.lstrip(_OUTER_PUNCTUATION)
    return _WORD_SEPARATOR.sub("", text) if len(text) > 3 else text


def _generate_deletions(text: str) -> Iterator[str]:
    """Yield `text`, and each form with one letter deleted. Texts one edit apart share a form."""
    yield text
    for word in _LONG_WORD.finditer(text):
        for index in range(word.start() + 1, word.end()):  # "bear" and "pear" are both words
            yield text[:index] + text[index + 1 :]
