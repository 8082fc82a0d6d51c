"""Everything that opscope found out about one case. The command line and the app both show this."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from opscope_engine.execute.lowering import Lowering
from opscope_engine.execute.runtimes.execution import Execution
from opscope_engine.ir.case import Case, Outcome
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.errors import Unsupported
from opscope_engine.ir.findings import Finding
from opscope_engine.judge.user_tolerance import UserRule
from opscope_engine.opdef.tolerance import Comparison
from opscope_engine.tape import Invocation, NotKnown

_MOST_COPIED = 1 << 22


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    UNCHECKED = "unchecked"
    MISSING = "missing"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Disagreement:
    """A place where the engines differ by more than they may, which is a fault of opscope."""

    operator: Invocation
    address: str
    comparison: Comparison


@dataclass(frozen=True, eq=False)
class Report:
    """The result of running a case.

    `inputs` holds what the run used, in the declared types. Those named in `synthetic` are made up.
    `quirks` says where following the suite's reference, against the specification, changed a value.
    """

    case: Case
    outcome: Outcome
    verdict: Verdict = Verdict.UNCHECKED
    findings: tuple[Finding, ...] = ()
    message: str | None = None
    notes: tuple[str, ...] = ()
    inputs: Mapping[str, Array] = field(default_factory=dict)
    synthetic: tuple[str, ...] = ()
    engine: str | None = None
    engines_agree: bool | None = None
    fallbacks: Mapping[Invocation, str] = field(default_factory=dict)
    disagreements: tuple[Disagreement, ...] = ()
    comparisons: Mapping[str, Comparison] = field(default_factory=dict)
    lowering: Lowering | None = None
    execution: Execution | None = None
    follows_quirks: bool = True
    quirks: tuple[str, ...] = ()
    is_layer: bool = False  # of a larger graph, and run to judge that layer
    user_rule: UserRule = field(default_factory=UserRule)
    has_drawn_inputs: bool = False  # some were synthetic, and count as known since a backend was given them

    def values(self, address: str) -> Array | None:
        """A tensor's values. In a graph that did not run, those that come before the fault still have them.

        They are a copy or, if many, read-only, so that no caller changes what backends are judged against.
        """
        if self.lowering and address in self.lowering.tensors:
            value = self.lowering.tensors[address].value
            with suppress(NotKnown, Unsupported):
                ran = self.execution and value.is_known
                held = self.execution.value(value.index) if self.execution and ran else value.tape.evaluate(value)
                if held.size <= _MOST_COPIED:
                    return held.astype(value.dtype.storage)
                return np.broadcast_to(held.astype(value.dtype.storage, copy=False), held.shape)
        return None

    @property
    def outputs(self) -> dict[str, Array]:
        """The graph's outputs in order, or nothing if it did not run."""
        names = self.case.graph.entry.outputs if self.execution else ()
        return {name: values for name in names if (values := self.values(name)) is not None}
