"""From a Case to a Report."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from opscope_engine.execute.lowering import Lowering, lower, with_quirks, without_quirks
from opscope_engine.execute.open_sizes import lower_with_chosen_sizes
from opscope_engine.execute.runtimes.execution import Engine, Execution
from opscope_engine.execute.synthetic import synthesize
from opscope_engine.ir.case import Case, Outcome
from opscope_engine.ir.data import as_numbers
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.errors import Unreadable, Unsupported, internal_failure
from opscope_engine.ir.findings import Finding
from opscope_engine.ir.wording import bracketed, first_index, listed
from opscope_engine.judge.expected import with_verdict
from opscope_engine.judge.judging import Judge
from opscope_engine.judge.quirks import effective_quirks
from opscope_engine.judge.report import Report


def run(
    case: Case,
    *,
    engine: str = "both",
    seed: int = 0,
    inputs: Mapping[str, Array] | Sequence[Array] | None = None,
    quirks: bool = True,
    lean: bool = False,
) -> Report:
    """Checks a case, runs it if it is valid, and judges the result.

    `inputs` supplies or replaces input tensors, by name or in the graph's order. Without `quirks` it computes by the
    specification, also where the suite's own reference does not. A `lean` run keeps no intermediate tensor, and
    NumPy computes one again if it is asked for.
    """
    chosen, inputs = Engine(engine), _by_name(case, inputs or {})
    report = Report(case, Outcome.VALID, notes=case.notes, inputs={**case.inputs, **inputs}, follows_quirks=quirks)
    try:
        if strangers := [name for name in inputs if name not in case.graph.entry.inputs]:
            known = listed(case.graph.entry.inputs) or "none"
            raise Unreadable(f"{listed(strangers)} is no input of this graph, whose inputs are: {known}")
        report = _check(
            replace(report, inputs={**case.inputs, **{n: as_numbers(x, n) for n, x in inputs.items()}}), seed
        )
        if report.outcome is Outcome.VALID and report.lowering:
            report = _without_blame_on_chosen_sizes(_execute(report, report.lowering, chosen, lean))
        report = with_verdict(report)
        typed = {name: values for name in report.inputs if (values := report.values(name)) is not None}
        return replace(report, inputs={**report.inputs, **typed})
    except Unreadable as error:
        return replace(report, outcome=Outcome.UNREADABLE, message=str(error))
    except Unsupported as error:
        return replace(report, outcome=Outcome.UNSUPPORTED, message=str(error))
    except Exception as error:  # one case must not end a suite, or the app
        message = f"opscope itself failed on this case ({internal_failure(error)})"
        return replace(report, outcome=Outcome.UNSUPPORTED, message=message)


def _by_name(case: Case, inputs: Mapping[str, Array] | Sequence[Array]) -> dict[str, Array]:
    entry = case.graph.entry
    if isinstance(inputs, Mapping):
        return {entry.name_for(name): data for name, data in inputs.items()}
    surplus = (f"input-{position}" for position in range(len(entry.inputs), len(inputs)))
    return dict(zip((*entry.inputs, *surplus), inputs, strict=False))


def _check(report: Report, seed: int) -> Report:
    """Rules are asked before any input is made up, so that a synthetic value never causes an error."""
    case = report.case
    hook = with_quirks if report.follows_quirks else without_quirks
    lowering, shapes = lower_with_chosen_sizes(case.graph, report.inputs, hook=hook)
    missing = tuple(name for name in case.graph.entry.inputs if name not in report.inputs)
    notes = lowering.dialect.notes(case.graph, list(lowering.operator_at.values()))
    if shapes:
        chosen = listed(f"{bracketed(shape)} for {name}" for name, shape in shapes.items())
        notes = (f"The file leaves sizes open, and opscope has chosen {chosen}. Give inputs for others.", *notes)
    report = _with_outcome(replace(report, synthetic=missing, notes=(*report.notes, *notes)), lowering)
    if not missing:
        return report
    try:
        inputs = {**synthesize(lowering, seed, case.input_ranges), **report.inputs}
    except Unsupported as error:
        return replace(report, outcome=Outcome.UNSUPPORTED, message=str(error)) if lowering.is_sound else report
    filled = lower(case.graph, inputs, hook=hook)
    if not lowering.is_sound:
        return replace(report, inputs=inputs, lowering=filled)
    report = _with_outcome(replace(report, inputs=inputs), filled)
    if filled.findings:
        made_up = "the chosen sizes" if shapes else "synthetic values"
        message = f"the file lacks {listed(missing)}, and with {made_up} {filled.findings[0].message}"
        return replace(report, outcome=Outcome.UNSUPPORTED, findings=(), message=message)
    return report


def _without_blame_on_chosen_sizes(report: Report) -> Report:
    """A requirement that fails on sizes which opscope chose is no fault of the file's."""
    shapes = (report.case.graph.entry.tensors[name].shape for name in report.synthetic)
    if report.outcome is not Outcome.UNPREDICTABLE or not any(shape is None or None in shape for shape in shapes):
        return report
    message = f"the file lacks {listed(report.synthetic)}, and with the chosen sizes {report.findings[0].message}"
    return replace(report, outcome=Outcome.UNSUPPORTED, findings=(), message=message)


def _with_outcome(report: Report, lowering: Lowering) -> Report:
    report = replace(report, lowering=lowering)
    if lowering.findings and (writer := lowering.graph.later_draft):
        # A later draft may allow more types, ranks, operands or settings, so no finding is certain.
        message = f"{lowering.findings[0].message}, in opscope's draft; the file is from {writer}, which may allow it"
        return replace(report, outcome=Outcome.UNSUPPORTED, message=message)
    if lowering.findings:
        return replace(report, outcome=Outcome.ERROR, findings=_with_lines(lowering.findings, lowering))
    if lowering.unsupported:
        return replace(report, outcome=Outcome.UNSUPPORTED, message="; ".join(dict.fromkeys(lowering.unsupported)))
    if lowering.unreadable:
        return replace(report, outcome=Outcome.UNREADABLE, message=lowering.unreadable[0])
    return report


def _with_lines(findings: Iterable[Finding], lowering: Lowering) -> tuple[Finding, ...]:
    return tuple(replace(x, line=lowering.graph.node(x.site).line) if x.site else x for x in findings)


def _execute(report: Report, lowering: Lowering, engine: Engine, lean: bool) -> Report:
    tape, outputs = lowering.tape, lowering.graph.entry.outputs
    if unknown := [n for n in outputs if n not in lowering.tensors or not lowering.tensors[n].value.is_known]:
        message = f"{listed(unknown)} depends on a tensor whose shape or values the file leaves open"
        return replace(report, outcome=Outcome.UNSUPPORTED, message=message)
    ends = [lowering.tensors[name] for name in outputs]
    # A tolerance may need the operands of an output's producer.
    needed = [x.index for end in ends for x in (end.value, *(end.producer.arguments if end.producer else ()))]
    try:
        execution = Execution(tape, (each.value.index for each in lowering.tensors.values()), needed, lean=lean)
    except Unsupported as error:
        return replace(report, outcome=Outcome.UNSUPPORTED, message=str(error))
    differences = execution.run(engine)
    tape.remember(execution.values)
    if engine is Engine.NUMPY:
        report = replace(report, engine="numpy")
    else:
        used = "mixed" if execution.fallbacks else "onnxruntime"
        report = replace(report, engine=used, fallbacks=execution.fallbacks)
    if engine is Engine.BOTH:
        disagreements = tuple(Judge(report).disagreements(differences))
        agree = False if disagreements else None if execution.fallbacks else True
        report = replace(report, disagreements=disagreements, engines_agree=agree)
        if disagreements:
            execution.run(Engine.NUMPY)
            tape.remember(execution.values)
            report = replace(report, engine="numpy")
    if findings := _with_lines(_failed_requirements(lowering, execution), lowering):
        return replace(report, outcome=Outcome.UNPREDICTABLE, findings=findings, execution=execution)
    quirks, suite = effective_quirks(lowering), f"{lowering.dialect.title} {lowering.graph.version}".rstrip()
    notes = (f"As in the {suite} suite, and unlike the specification's formula, {quirk}." for quirk in quirks)
    return replace(report, execution=execution, quirks=quirks, notes=(*report.notes, *notes))


def _failed_requirements(lowering: Lowering, execution: Execution) -> Iterator[Finding]:
    """Only the first that fails: whatever follows it works on unpredictable values."""
    for condition, rule, message, needs, here, quoted, owner in lowering.tape.requirements:
        if owner and condition.is_known and not (holds := execution.value(condition.index)).all():
            index = first_index(~holds)
            values = {name: np.broadcast_to(v.tape.evaluate(v), holds.shape)[index] for name, v in quoted.items()}
            place = f"at {bracketed(index)}, " if holds.size > 1 else ""
            yield Finding(
                rule,
                place + message.format(**values),
                needs,
                here.format(**values),
                tensors=lowering.graph.node(owner.site).outputs,
                element=index,
                op=owner.op,
                site=owner.site,
            )
            return
