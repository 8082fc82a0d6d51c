"""The rule that is asked once an operator is lowered: its results have their declared shapes."""

from collections.abc import Iterator, Sequence

from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.rules.shapes import has_shape
from opscope_engine.tape import Value


def result_findings(operator: Operator, results: Sequence[Value]) -> Iterator[Finding]:
    rule = operator.rule_name("OutputShapeMismatch") or "OutputShapeMismatch"
    given = [argument for argument in operator.arguments if argument.rank][:4]
    for output, result in zip(operator.outputs, results, strict=True):
        yield from has_shape(output, result.shape, rule=rule, needs=f"what {operator.name} computes", given=given)
