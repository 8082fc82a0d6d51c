"""How Android's test harness judges a result."""

from dataclasses import dataclass, replace

import numpy as np

from opscope_engine.dialects.nnapi.operand_types import QUANTIZED
from opscope_engine.ir.case import Graph
from opscope_engine.ir.dtypes import FLOAT16, FLOAT32, FLOAT64, INT32, Array
from opscope_engine.opdef.dialect import JudgedTensor
from opscope_engine.opdef.tolerance import EXACT, Close, Comparison, Tolerance
from opscope_engine.tape import Tape, Value
from opscope_engine.tape.formulas.reduction import softmax

# The version of the flat files of August 2019. Later ones have none.
FIRST_FORM = "2019"

_FLOAT32 = Close("float32: |result - expected| <= 0.00001 + 5 * 2^-23 * |expected|", 1e-5, 5 * 2**-23)
_FLOAT16 = Close("float16 and relaxed float32: |result - expected| <= 5 * 2^-10 * (1 + |expected|)", 5 / 1024, 5 / 1024)
_QUANTISED = Close("quantised: |result - expected| <= 1", 1)


@dataclass(frozen=True, kw_only=True)
class Concession(Close):
    """A tolerance that is wider than the type's `usual` one. A pass that needs the difference gets the `note`."""

    usual: Tolerance
    note: str

    def compare_to(self, reference: Array, actual: Array) -> Comparison:
        comparison = super().compare_to(reference, actual)
        if comparison.passed and not self.usual.compare_to(reference, actual).passed:
            return replace(comparison, note=self.note)
        return comparison


_INT32 = Concession(
    "int32: |result - expected| <= 1",
    1,
    usual=EXACT,
    note="An int32 value is off by 1. It passes only because Android's harness has allowed that since March 2020.",
)
_BESIDE_FLOAT16 = Concession(
    "float32 in a model with a float16 tensor: |result - expected| <= 5 * 2^-10 * (1 + |expected|)",
    _FLOAT16.absolute,
    _FLOAT16.relative,
    usual=_FLOAT32,
    note="A float32 value passes only because Android's harness relaxes float32 in any model with a float16 tensor.",
)


@dataclass(frozen=True, eq=False)
class Distribution(Tolerance):
    """Judges drawn classes, [batch, sample], by their shares alone. A sample's error is that of its class."""

    rule: str
    probabilities: Array
    allowed: float

    def class_errors(self, samples: Array) -> Array:
        classes = self.probabilities.shape[1]
        drawn = [row[self.is_class(row)].astype(np.int64) for row in samples]
        counts = np.array([np.bincount(row, minlength=classes) for row in drawn])
        return np.asarray(np.abs(counts / samples.shape[1] - self.probabilities))

    def is_class(self, samples: Array) -> Array:
        return np.isin(samples, np.arange(self.probabilities.shape[1]))

    def measure(self, reference: Array, actual: Array) -> tuple[Array, Array | float]:
        samples = actual.reshape(len(self.probabilities), -1)
        is_class = self.is_class(samples)
        errors = np.take_along_axis(self.class_errors(samples), np.where(is_class, samples, 0).astype(np.int64), 1)
        return np.where(is_class, errors, np.inf).reshape(actual.shape), self.allowed

    def compare_to(self, reference: Array, actual: Array) -> Comparison:
        """A class that is never drawn has no sample to blame."""
        comparison = super().compare_to(reference, actual)
        if comparison.passed and actual.size:
            errors = self.class_errors(comparison.actual.reshape(len(self.probabilities), -1))
            for batch, missed in np.argwhere(errors > self.allowed)[:1]:
                problem = f"batch {batch} never draws class {missed}, whose probability is {errors[batch, missed]:.3g}"
                return replace(comparison, problem=problem)
        return comparison


def _distribution(logits: Value, allowed: float) -> Distribution:
    t = Tape()
    probabilities = t.evaluate(softmax(t.constant(logits.tape.evaluate(logits), FLOAT64), 1))
    return Distribution(f"samples: |share of each class - its probability| <= {allowed:g}", probabilities, allowed)


def tolerance(subject: JudgedTensor) -> Tolerance:
    if subject.settings.get("multinomial") and subject.operators and subject.operators[-1].name == "RANDOM_MULTINOMIAL":
        return _distribution(subject.operators[-1].bound["logits"], subject.settings["multinomial"])
    if subject.dtype is FLOAT16 or (subject.dtype is FLOAT32 and subject.settings.get("relaxed")):
        return _FLOAT16
    if subject.dtype is FLOAT32:
        return _BESIDE_FLOAT16 if _has_float16_tensor(subject.graph) else _FLOAT32
    if subject.dtype is INT32 and subject.graph.version != FIRST_FORM:
        return _INT32
    return _QUANTISED if subject.tensor.type_name in QUANTIZED else EXACT


def _has_float16_tensor(graph: Graph) -> bool:
    tensors = (tensor for block in graph.blocks.values() for tensor in block.tensors.values())
    return any(tensor.type_name == "TENSOR_FLOAT16" for tensor in tensors)
