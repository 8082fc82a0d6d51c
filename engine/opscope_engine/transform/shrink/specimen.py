"""A case under study, and the one order in which cases are simpler."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np

from opscope_engine.execute.lowering import Lowering
from opscope_engine.ir.case import Case, Expectation, Outcome, Site
from opscope_engine.ir.dtypes import Array, Shape
from opscope_engine.judge.report import Report
from opscope_engine.judge.running import run
from opscope_engine.opdef.operator import Operator
from opscope_engine.transform.shrink.knobs import Axis, Setting, axes_of, settings_of


class Size(NamedTuple):
    """A case's operators, without those that hold constants, and the elements of all its tensors."""

    operators: int
    elements: int


class Specimen:
    """A case that was run, seen as the numbers that can be changed in it."""

    def __init__(self, report: Report) -> None:
        assert report.lowering
        self.report, self.lowering = report, report.lowering
        self.case = replace(report.case, inputs=report.inputs, expected=Expectation(), notes=(), as_filed=False)
        self.block = self.case.graph.entry
        self.is_invalid = report.outcome is Outcome.ERROR

    @staticmethod
    def of(case: Case) -> "Specimen | None":
        """None for a case on which opscope has no verdict."""
        report = run(case, engine="numpy")
        if report.synthetic and report.outcome is not Outcome.ERROR:
            report = run(case, engine="numpy", inputs=report.inputs)
        has_verdict = report.outcome in (Outcome.VALID, Outcome.ERROR, Outcome.UNPREDICTABLE)
        return Specimen(report) if has_verdict else None

    @cached_property
    def operators(self) -> dict[Site, Operator]:
        """Those of the entry block that take operands."""
        bound = self.lowering.operator_at.items()
        return {site: operator for site, operator in bound if site.block == self.block.name and operator.arguments}

    @cached_property
    def leaves(self) -> dict[str, Array]:
        """The values of the entry block's inputs and constants."""
        given = (name for name, x in self.block.tensors.items() if name in self.block.inputs or x.data is not None)
        return {name: values for name in given if (values := self.report.values(name)) is not None}

    @cached_property
    def data(self) -> dict[str, Array]:
        """The leaves that are no settings."""
        settings = {setting.tensor for setting in self.settings}
        return {name: values for name, values in self.leaves.items() if name not in settings}

    @cached_property
    def settings(self) -> list[Setting]:
        return settings_of(self.lowering, self.leaves)

    @cached_property
    def axes(self) -> list[Axis]:
        return axes_of(self.lowering, self.leaves, joins_twins=True)

    @cached_property
    def rules(self) -> frozenset[str]:
        """Those that it breaks."""
        return frozenset(finding.rule for finding in self.report.findings)

    @cached_property
    def size(self) -> Size:
        nodes = [node for block in self.case.graph.blocks.values() for node in block.nodes]
        holds_constant = (not node.operands and not node.subgraphs for node in nodes)
        return Size(len(nodes) - sum(holds_constant), sum(map(prod, shapes_in(self.lowering))))

    @cached_property
    def oddities(self) -> frozenset[str]:
        """What backends often get wrong for reasons of its own, so that a simpler case must not bring it in."""
        found = {
            "an empty tensor": any(0 in shape for shape in shapes_in(self.lowering)),
            "a result that is not finite": not all(np.isfinite(x).all() for x in self.report.outputs.values()),
            "an excess": any(self.lowering.dialect.excesses(self.case.graph, self.lowering.operators)),
        }
        return frozenset(oddity for oddity, is_there in found.items() if is_there)

    @cached_property
    def fingerprint(self) -> bytes:
        """Equal for cases that a backend cannot tell apart."""
        digest = hashlib.sha256()
        for block in self.case.graph.blocks.values():
            nodes = [(x.op, x.inputs, x.named_inputs, x.outputs, x.attributes) for x in block.nodes]
            tensors = [(x.name, x.type_name, x.shape, x.quantization, x.is_omitted) for x in block.tensors.values()]
            digest.update(repr((block.inputs, block.outputs, nodes, tensors)).encode())
        for values in self.leaves.values():
            digest.update(repr(values.shape).encode() + values.tobytes())
        return digest.digest()

    def is_like(self, other: "Specimen") -> bool:
        """Whether it is as valid as the other, or invalid for the same first reason and for no new one."""
        reasons = [[finding.rule for finding in each.report.findings[:1]] for each in (self, other)]
        same_outcome = self.report.outcome is other.report.outcome and reasons[0] == reasons[1]
        return same_outcome and self.rules <= other.rules

    def is_simpler_than(self, other: "Specimen") -> bool:
        pairs = zip(self._measures(), other._measures(), strict=True)
        return next((mine < theirs for mine, theirs in pairs if mine != theirs), False)

    def _measures(self) -> Iterator[float]:
        """Settings come before the results' sizes, since a stride of 1 is simpler though it gives a larger result."""
        yield self.size.operators
        yield sum(values.size for values in self.leaves.values())
        yield sum(len(node.operands) + len(node.attributes) for node in self.block.nodes)
        yield sum(values.ndim for values in self.leaves.values())
        yield sum(setting.complexity for setting in self.settings)
        yield self.size.elements
        yield sum(float(complexity(values).sum()) for values in self.data.values())


def shapes_in(lowering: Lowering) -> Iterator[Shape]:
    """Of each tensor of each block: as it turned out, or else as far as it is declared."""
    made = {(x.block, x.tensor.name): x.value.shape for x in lowering.tensors.values()}
    for block in lowering.graph.blocks.values():
        for name, tensor in block.tensors.items():
            if (block.name, name) in made:
                yield tuple(max(size, 0) for size in made[block.name, name])
            elif tensor.shape is not None and not tensor.is_omitted:
                yield tuple(1 if size is None else max(size, 0) for size in tensor.shape)


def complexity(values: Array) -> Array:
    """For each number: least for 0, then 1, small whole numbers, short fractions, and most for NaN and infinity."""
    with np.errstate(all="ignore"):
        real = values.astype(np.float64)
        digits = np.select([real == np.round(real), real * 4 == np.round(real * 4)], [0, 8], 32)
        cost = np.log2(1 + np.abs(real)) + digits + np.where(real < 0, 0.5, 0)
    return np.where(np.isfinite(real), cost, 2000)
