"""Variations of a case that bring mistakes to light: the same operators, on other values and with other settings."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from opscope_engine.execute.lowering import Lowering, lower
from opscope_engine.explain.diagnosis.budget import Budget
from opscope_engine.explain.diagnosis.catalogue.settings import Setting, settings_of
from opscope_engine.explain.diagnosis.suspect import Suspect
from opscope_engine.explain.diagnosis.trial import DOES_NOT_APPLY, Trials
from opscope_engine.ir.case import Block, Case, Expectation, Outcome, Quantization, Site
from opscope_engine.ir.dtypes import Array, DType
from opscope_engine.ir.rounding import round_float
from opscope_engine.judge.report import Report
from opscope_engine.judge.running import run
from opscope_engine.opdef.signature import Meaning

Random = np.random.Generator
# Real numbers between -1 and 1, which are then spread over a range that suits the tensor's type.
Pattern = Callable[[int, Random], Array]

_SETTINGS_DRAWN = 14
_FLOAT_REACH = 8.0


class Variation(NamedTuple):
    """A variation that has been run. `words` say what is new in it."""

    words: str
    report: Report


def _impulses(size: int, random: Random) -> Array:
    return np.where(np.arange(size) % 7 == 3 % size, 0.5, 0)


def _with_some(factor: float, size: int, random: Random) -> Array:
    return random.uniform(-1, 1, size) * np.where(random.random(size) < 0.3, factor, 1)


_PATTERNS: dict[str, Pattern] = {
    "random values": lambda size, random: random.uniform(-1, 1, size),
    "ties": lambda size, random: random.integers(-8, 9, size) / 16,
    "a ramp": lambda size, random: np.linspace(-1, 1, size),
    "impulses": _impulses,
    "small values": lambda size, random: random.uniform(-1, 1, size) / 40,
    "the limits of the type": partial(_with_some, 1e300),
    "large values": lambda size, random: random.uniform(-1, 1, size) * 30,
    "NaNs among the values": partial(_with_some, np.nan),
    "negative values": lambda size, random: random.uniform(-1, 0, size),
    "positive values": lambda size, random: random.uniform(0.01, 1, size),
}


def variations(report: Report) -> Iterator[Variation]:
    """Valid ones only, the plainest first, and the same ones every time."""
    trials, random = Trials(report, report.case.graph.entry.outputs, Budget()), np.random.default_rng(0)
    suspects = {o.invocation.site: trials.suspect(o) for o in trials.operators if not o.invocation.scope}
    base = replace(report.case, inputs=report.inputs, expected=Expectation(), as_filed=False)
    entry = base.graph.entry
    data = dict.fromkeys(x.name for suspect in suspects.values() for x in suspect.tensors if x.name in entry.tensors)
    given = {name: values for name in data if _is_given(entry, name) and (values := report.values(name)) is not None}

    fed = [name for name in given if name in entry.inputs] or list(given)

    def refill(case: Case, pattern: Pattern, wanted: list[str]) -> Report | None:
        """Operands such as indices and shifts may have no other values, so then only the first is new."""
        for names in (wanted, wanted[:1]):
            dtypes = {name: trials.lowering.tensors[name].value.dtype for name in names}
            new = {name: _fill(pattern, given[name], dtypes[name], random) for name in names}
            varied = run(_with_values(case, new), engine="numpy", quirks=report.follows_quirks)
            if varied.outcome is Outcome.VALID:
                return varied
        return None

    for words, pattern in _PATTERNS.items():
        if varied := refill(base, pattern, fed):
            yield Variation(words, varied)
    for words, pattern in islice(_PATTERNS.items(), 2 if len(fed) < len(given) else 0):
        if varied := refill(base, pattern, list(given)):
            yield Variation(f"{words}, in the constants too", varied)
    for number in range(_SETTINGS_DRAWN):
        case, changes = _with_other_settings(base, suspects, random)
        if changes:
            words, pattern = list(_PATTERNS.items())[number % 2]
            if varied := refill(case, pattern, list(given)):
                yield Variation(f"{words} and {', '.join(changes)}", varied)


def _is_given(block: Block, name: str) -> bool:
    return name in block.inputs or block.tensors[name].data is not None


def _fill(pattern: Pattern, old: Array, dtype: DType, random: Random) -> Array:
    """A wide integer keeps the size of its old values, since rules on sums and shifts depend on that."""
    shares = pattern(old.size, random).reshape(old.shape)
    if dtype.bits == 1:
        return np.asarray(shares > 0)
    if dtype.is_float:
        return round_float((shares * _FLOAT_REACH).clip(dtype.min, dtype.max), dtype).astype(dtype.storage)
    if dtype.bits <= 16:
        middle, reach = (dtype.min + dtype.max + 1) // 2, (dtype.max - dtype.min + 1) / 2
    else:
        reach = max(float(np.abs(old.astype(np.float64)).max(initial=0)), 100)
        middle = 0 if dtype.is_signed else int(reach)
    values = np.rint(middle + np.nan_to_num(shares) * reach).clip(dtype.min, min(dtype.max, 2**62))
    return np.asarray(values.astype(dtype.storage))


def _with_other_settings(case: Case, suspects: Mapping[Site, Suspect], random: Random) -> tuple[Case, list[str]]:
    """Changes about half of them."""
    changes: list[str] = []
    for site, suspect in suspects.items():
        slots, bound = suspect.operator.slots(suspect.operator.version), suspect.operator.bound
        zero_points = [
            Setting(name, (name,), int(bound[name].read().flat[0]))
            for name, slot in slots.items()
            if slot.means is Meaning.ZERO_POINT and name in bound and bound[name].dtype.is_integer
        ]
        for setting in (*settings_of(suspect), *zero_points):
            is_zero_point = setting in zero_points
            value = int(random.integers(1, 100)) if is_zero_point else _other_value(setting, suspect, random)
            is_drawn = value not in (None, setting.value) and random.random() < (0.75 if setting.is_padding else 0.4)
            if is_drawn and (changed := _with_fitting_shapes(_with_setting(case, site, suspect, setting, value))):
                case, changes = changed, [*changes, f"{setting.name} = {setting.in_words(value)}"]
    if random.random() < 0.5 and (moved := _with_other_zero_points(case, random)) is not None:
        case, changes = moved, [*changes, "other zero points"]
    return case, changes


def _other_value(setting: Setting, suspect: Suspect, random: Random) -> Any:
    """A setting that the file leaves out stays so: the mistake may be in its default."""
    value = setting.value
    if setting.slots[0] not in suspect.operator.bound:
        return None
    if isinstance(value, bool):
        return None  # which tends to change the layout of the operands
    if isinstance(value, float):
        return float(np.float32(value * random.uniform(0.4, 0.9) if value else 0.375))
    if isinstance(value, tuple) and all(type(item) is int for item in value) and (setting.parts or setting.is_padding):
        least = min(0 if setting.is_padding else 1, *value)
        return tuple(max(item + int(random.integers(-1, 3)), least) for item in value)
    if setting.choices:
        return list(setting.choices)[random.integers(len(setting.choices))]
    return value + int(random.choice([-1, 1])) if type(value) is int else None


def _with_setting(case: Case, site: Site, suspect: Suspect, setting: Setting, value: Any) -> Case:
    entry, slots = case.graph.entry, suspect.operator.slots(suspect.operator.version)
    node, tensors = entry.nodes[site.position], {}
    attributes = dict(node.attributes)
    for slot, item in zip(setting.slots, value if len(setting.slots) > 1 else [value], strict=True):
        held = suspect.operator.bound.get(slot)
        if held in suspect.operator.arguments:
            tensors[held.name] = np.resize(item, held.shape).astype(held.dtype.storage)
        else:
            attributes[next((name for name in slots[slot].spellings if name in attributes), slot)] = item
    nodes = tuple(replace(node, attributes=attributes) if other is node else other for other in entry.nodes)
    return _with_values(_with_entry(case, nodes=nodes), {n: x for n, x in tensors.items() if _is_given(entry, n)})


def _with_other_zero_points(case: Case, random: Random) -> Case | None:
    """Tensors that share a scale and a zero point still do."""
    tensors, moved = dict(case.graph.entry.tensors), dict[Quantization, Quantization]()
    for name, tensor in tensors.items():
        if (old := tensor.quantization) and old.axis is None and tensor.dtype and tensor.dtype.bits == 8:
            zero_point = int(random.integers(tensor.dtype.min + 60, tensor.dtype.max - 60))
            tensors[name] = replace(tensor, quantization=moved.setdefault(old, replace(old, zero_point=zero_point)))
    return _with_fitting_shapes(_with_entry(case, tensors=tensors)) if moved else None


def _with_fitting_shapes(case: Case) -> Case | None:
    """Declares each result with the shape that it now has. None if the graph then breaks a rule."""
    if lower(case.graph, case.inputs).is_sound:
        return case
    try:
        fitted = _with_shapes(case, lower(case.graph, case.inputs, enforce=False))
    except DOES_NOT_APPLY:
        return None
    return fitted if lower(fitted.graph, fitted.inputs).is_sound else None


def _with_shapes(case: Case, lowering: Lowering) -> Case:
    tensors = dict(case.graph.entry.tensors)
    for name, tensor in tensors.items():
        if tensor.shape is not None and name in lowering.tensors and lowering.tensors[name].producer:
            tensors[name] = replace(tensor, shape=lowering.tensors[name].value.shape)
    return _with_entry(case, tensors=tensors)


def _with_values(case: Case, values: Mapping[str, Array]) -> Case:
    entry = case.graph.entry
    constants = {name: x for name, x in values.items() if entry.tensors[name].data is not None}
    tensors = {**entry.tensors, **{name: replace(entry.tensors[name], data=x) for name, x in constants.items()}}
    inputs = {**case.inputs, **{name: x for name, x in values.items() if name in entry.inputs}}
    return replace(_with_entry(case, tensors=tensors), inputs=inputs)


def _with_entry(case: Case, **parts: Any) -> Case:
    entry = replace(case.graph.entry, **parts)
    return replace(case, graph=replace(case.graph, blocks={**case.graph.blocks, entry.name: entry}))
