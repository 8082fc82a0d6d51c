"""Chooses the sizes that a file leaves open in its missing inputs, so that the graph can be checked and run."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations, product
from math import prod
from typing import NamedTuple

import numpy as np

from opscope_engine.dialects import dialect_named
from opscope_engine.execute.lowering import Lowering, lower, with_quirks
from opscope_engine.execute.walker import Hook
from opscope_engine.ir.case import DeclaredShape, Graph, Tensor
from opscope_engine.ir.dtypes import Array, Shape
from opscope_engine.ir.findings import Finding, LineupPicture

_FIRST_SIZE = 2
_COMMON_SIZES = (1, 8, 32, 3, 4, 5, 7, 9, 16, 17, 33, 64, 65, 128, 224, 256)
_UNRANKED_RANKS = (2, 1, 3, 4, 5, 0)
# The larger keeps what common strides and blocks divide.
_PROBING_STEPS = (1, 96)
# The search ends after checking about this many operators in all.
_EFFORT = 3000
_FEWEST_TRIALS = 12

Shapes = Mapping[str, Shape]
Axis = tuple[str, int]


class _Trial(NamedTuple):
    shapes: Shapes
    lowering: Lowering

    @property
    def empty_tensors(self) -> int:
        return sum(
            min(each.value.shape, default=1) < 1 and each.tensor.shape != each.value.shape
            for each in self.lowering.tensors.values()
        )

    @property
    def merit(self) -> tuple[int, int, int]:
        return len(self.lowering.operators), -len(self.lowering.findings), -self.empty_tensors


def lower_with_chosen_sizes(
    graph: Graph, inputs: Mapping[str, Array], *, hook: Hook = with_quirks
) -> tuple[Lowering, Shapes]:
    """The lowering, and the shapes that were chosen. It has only the findings that do not come of that choice."""
    declared = (graph.entry.tensors.get(name) for name in graph.entry.inputs if name not in inputs)
    open_inputs = [x for x in declared if x and x.dtype and (x.shape is None or None in x.shape)]
    if not open_inputs:
        return lower(graph, inputs, hook=hook), {}
    search = _Search(graph, inputs, hook, open_inputs)
    best = search.best_trial()
    return replace(best.lowering, graph=graph, findings=search.lasting_findings(best)), best.shapes


class _Search:
    """A search that changes a few sizes at a time, and keeps each change with which more operators pass."""

    def __init__(self, graph: Graph, inputs: Mapping[str, Array], hook: Hook, open_inputs: list[Tensor]) -> None:
        self.graph, self.inputs, self.hook = graph, inputs, hook
        self.declared: dict[str, DeclaredShape | None] = {tensor.name: tensor.shape for tensor in open_inputs}
        stated = [tensor.shape for tensor in graph.entry.tensors.values() if tensor.shape and None not in tensor.shape]
        shapes = [*map(np.shape, inputs.values()), *(tuple(size or 1 for size in shape) for shape in stated)]
        shape_types = dialect_named(graph.dialect).shape_types
        lists = (x.data for x in graph.entry.tensors.values() if x.type_name in shape_types and x.data is not None)
        shapes += [tuple(map(int, sizes.flat)) for sizes in lists if 0 < sizes.size <= 8 and sizes.min() > 0]
        self.known_shapes: list[Shape] = list(dict.fromkeys(shapes))
        partly_stated = (tensor.shape or () for tensor in graph.entry.tensors.values())
        self.own_sizes = list(dict.fromkeys(x for shape in (*shapes, *partly_stated) for x in shape if x and x > 0))

    def trial(self, shapes: Shapes) -> _Trial:
        entry = self.graph.entry
        tensors = {**entry.tensors, **{name: replace(entry.tensors[name], shape=x) for name, x in shapes.items()}}
        blocks = {**self.graph.blocks, entry.name: replace(entry, tensors=tensors)}
        return _Trial(shapes, lower(replace(self.graph, blocks=blocks), self.inputs, hook=self.hook))

    def best_trial(self) -> _Trial:
        first = {
            name: tuple(_FIRST_SIZE if size is None else size for size in ((None, None) if shape is None else shape))
            for name, shape in self.declared.items()
        }
        best = self.trial(first)
        trials_left = max(_EFFORT // (len(self.graph.entry.nodes) + 4), _FEWEST_TRIALS)
        while best.empty_tensors or len(self.lasting_findings(best)) < len(best.lowering.findings):
            for shapes in self.neighbours(best.shapes):
                if (trials_left := trials_left - 1) < 0:
                    return best
                if (trial := self.trial(shapes)).merit > best.merit:
                    best = trial
                    break
            else:
                break
        return best

    def lasting_findings(self, trial: _Trial) -> tuple[Finding, ...]:
        """Those that come again, on the same evidence, whenever other choices let their operator be checked."""
        findings = trial.lowering.findings
        others = [self.trial(self.resized(trial.shapes, step)).lowering for step in _PROBING_STEPS] if findings else []

        def lasts(finding: Finding) -> bool:
            repeats = [any(_is_same_fault(finding, found) for found in other.findings) for other in others]
            checked = [finding.site in other.operator_at for other in others]
            return any(repeats) and all(is_repeated for is_repeated, x in zip(repeats, checked, strict=True) if x)

        return tuple(filter(lasts, findings))

    def neighbours(self, shapes: Shapes) -> Iterator[Shapes]:
        unranked = [name for name, shape in self.declared.items() if shape is None]
        ranked = [tuple(size for _ in range(rank)) for size in (_FIRST_SIZE, 9) for rank in _UNRANKED_RANKS]
        for shape in (*self.known_shapes[:8], *ranked) if unranked else ():
            for names in dict.fromkeys((tuple(unranked), *((name,) for name in unranked))):
                yield {**shapes, **dict.fromkeys(names, shape)}
        axes = self.open_axes(shapes)
        # A batch is mostly open in several inputs at once, and a height together with a width.
        groups = [tuple(axes), tuple(axis for axis in axes if axis[1] > 0)]
        groups += [tuple(axis for axis in axes if axis[1] == at) for at in dict.fromkeys(at for _, at in axes)]
        groups = [group for group in dict.fromkeys((*groups, *((axis,) for axis in axes))) if group]
        # A reshape only needs the right number of elements.
        ones = _with_sizes(shapes, dict.fromkeys(axes, 1))
        for name, at in dict(axes).items():
            rest = max(prod(ones[name]), 1)
            for total in dict.fromkeys(prod(shape) for shape in self.known_shapes[:8] if prod(shape) % rest == 0):
                yield _with_sizes({**shapes, name: ones[name]}, {(name, at): total // rest})
        for size in self.likely_sizes():
            for group in groups:
                yield _with_sizes(shapes, dict.fromkeys(group, size))
        yield from self.double_changes(shapes)

    def double_changes(self, shapes: Shapes) -> Iterator[Shapes]:
        """For an operator whose second fault only shows once its first is gone."""
        axes = self.open_axes(shapes)
        # The operands of a concatenation agree on the other axes, and add up along its own.
        agreeing = _with_sizes(shapes, self.sizes_of_other_inputs(shapes))
        own = self.own_sizes[:12]
        for rest in dict.fromkeys(total - part for total in own for part in (_FIRST_SIZE, *own)):
            for axis in axes if rest > 0 else ():
                yield _with_sizes(agreeing, {axis: rest})
        for pair in combinations(axes, 2):
            for sizes in product(own, repeat=2):
                yield _with_sizes(shapes, dict(zip(pair, sizes, strict=True)))

    def sizes_of_other_inputs(self, shapes: Shapes) -> dict[Axis, int]:
        """For each open axis, the size that an input of the same rank states there."""
        entry = self.graph.entry
        stated = [entry.tensors[name].shape or () for name in entry.inputs if name in entry.tensors]
        sizes = {(len(shape), at): size for shape in stated for at, size in enumerate(shape) if size}
        return {(name, at): sizes.get((len(shapes[name]), at), shapes[name][at]) for name, at in self.open_axes(shapes)}

    def likely_sizes(self) -> list[int]:
        """Common ones, the graph's own, and those that a stride turns into them."""
        own = self.own_sizes
        strided = [size * stride + margin for margin in (0, 1, 2, -1, 4) for stride in (1, 2) for size in own]
        sizes = (*_COMMON_SIZES[:3], *own, *_COMMON_SIZES, *strided)
        return [size for size in dict.fromkeys(sizes) if size > 0]

    def open_axes(self, shapes: Shapes) -> list[Axis]:
        return [
            (name, at)
            for name, declared in self.declared.items()
            for at in range(len(shapes[name]))
            if declared is None or declared[at] is None
        ]

    def resized(self, shapes: Shapes, step: int) -> Shapes:
        """With every choice made otherwise: a rank too, where that is open."""
        larger = _with_sizes(shapes, {(name, at): shapes[name][at] + step for name, at in self.open_axes(shapes)})
        return {name: (*shape, step) if self.declared[name] is None else shape for name, shape in larger.items()}


def _is_same_fault(one: Finding, other: Finding) -> bool:
    if (one.site, one.rule) != (other.site, other.rule):
        return False
    return one.message == other.message or (bool(_evidence(one)) and _evidence(one) == _evidence(other))


def _evidence(finding: Finding) -> object:
    """What a finding's picture shows to be at fault, without the sizes that its message only repeats."""
    picture = finding.picture
    if not isinstance(picture, LineupPicture):
        return picture
    rows = [dict(enumerate(row.cells, -len(row.cells) if picture.align_right else 0)) for row in picture.rows]
    columns = {min(cells, default=0) + at for row, cells in zip(picture.rows, rows, strict=True) for at in row.wrong}
    return [cells.get(column) for cells in rows for column in sorted(columns)]


def _with_sizes(shapes: Shapes, sizes: Mapping[Axis, int]) -> Shapes:
    return {name: tuple(sizes.get((name, at), size) for at, size in enumerate(shape)) for name, shape in shapes.items()}
