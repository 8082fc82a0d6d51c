"""The best case so far, and the one gate through which a better one comes."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from opscope_engine.explain.trace import trace
from opscope_engine.ir.dtypes import Mask
from opscope_engine.transform.shrink.specimen import Specimen


@dataclass(frozen=True)
class Failure:
    """What a predicate says of a case that still fails. A wrong element, if it names one, saves many runs."""

    tensor: str | None = None
    index: tuple[int, ...] | None = None


Predicate = Callable[[Specimen], Failure | None]


class Shrinker:
    """A search for the simplest case of which a predicate holds. `best` may be taken at any time.

    The predicate stops the search by raising. `on_step` is told what each better case changed.
    """

    def __init__(
        self, start: Specimen, failure: Failure, predicate: Predicate, on_step: Callable[[str], None] = lambda _: None
    ) -> None:
        self.best, self.failure, self.predicate, self._on_step = start, failure, predicate, on_step
        # Knobs, with their values, that a whole search has not lowered. Later rounds only glance at them.
        self.stuck: set[Hashable] = set()
        self._sources: dict[str, Mask] | None = None

    def consider(self, candidate: Specimen | None, change: str) -> bool:
        """Whether the candidate became the best."""
        if candidate is None or not candidate.is_like(self.best) or not candidate.is_simpler_than(self.best):
            return False
        # Part of a graph has the values that it had within the whole, however odd they are.
        if candidate.size.operators == self.best.size.operators and not candidate.oddities <= self.best.oddities:
            return False
        if (failure := self.predicate(candidate)) is None:
            return False
        self.go_to(candidate, failure)
        self._on_step(change)
        return True

    def go_to(self, specimen: Specimen, failure: Failure) -> None:
        """Also serves to go back to an earlier case."""
        self.best, self.failure, self._sources = specimen, failure, None

    def sources(self) -> dict[str, Mask]:
        """The elements of each leaf from which the wrong element's own operator computes it."""
        if self._sources is None:
            tensor, index = self.failure.tensor, self.failure.index
            masks = {} if tensor is None or index is None else trace(self.best.report, tensor, index).sources
            self._sources = {name: mask for name, mask in masks.items() if name in self.best.leaves and mask.any()}
        return self._sources
