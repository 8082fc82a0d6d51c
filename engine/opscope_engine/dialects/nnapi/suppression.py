"""Non-maximum suppression, in NumPy: each choice depends on those before it, and their number decides a shape."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from opscope_engine.ir.dtypes import Array, Mask

FALLBACK_REASON = "non-maximum suppression picks boxes one by one, each choice depending on those before it"

# Given the overlaps with a box that was kept, the factor for each other box's score. A NaN drops the box.
Decay = Callable[[Array], Array]


class Kept(NamedTuple):
    """A box that survives, with its score after decay."""

    box: int
    score: float
    label: int = 0


def hard(threshold: float) -> Decay:
    return lambda overlap: np.where(overlap >= threshold, np.nan, 1)


def best_first(scores: Array) -> Array:
    """Indices by falling score. Of equal scores, the earlier comes first."""
    return np.argsort(-scores, kind="stable")


def suppress(
    boxes: Array, scores: Array, is_candidate: Mask, decay: Decay, limit: int, lowest: float = -np.inf
) -> list[Kept]:
    """Keeps the best box, decays the others' scores, drops those below `lowest`, and goes on. -1 is no limit."""
    left, kept = np.flatnonzero(is_candidate), list[Kept]()
    scores = scores.copy()
    with np.errstate(all="ignore"):
        while left.size and len(kept) != limit:
            best = left[np.argmax(scores[left])]
            kept.append(Kept(int(best), float(scores[best])))
            left = left[left != best]
            scores[left] *= decay(_overlaps(boxes[best], boxes[left]))
            left = left[scores[left] >= lowest]
    return kept


def suppress_by_class(
    boxes: Array, scores: Array, threshold: float, decay: Decay, limit: int, lowest: float = -np.inf
) -> list[Kept]:
    """Boxes are [box, class, 4] and scores [box, class]; class 0 is the background. The best come first."""
    kept = [
        each._replace(label=label)
        for label in range(1, scores.shape[1])
        for each in suppress(boxes[:, label], scores[:, label], scores[:, label] > threshold, decay, limit, lowest)
    ]
    return sorted(kept, key=lambda each: -each.score)


def _overlaps(box: Array, others: Array) -> Array:
    """Intersection over union."""
    shared = np.maximum(np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2]), 0).prod(axis=1)
    return np.asarray(shared / ((others[:, 2:] - others[:, :2]).prod(axis=1) + (box[2:] - box[:2]).prod() - shared))
