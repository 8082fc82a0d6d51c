"""pywebnn, on the CPU. Its builder has WebNN's methods in snake case, with the options as keywords."""

from __future__ import annotations

import inspect
import os
import re
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from opscope_app.harness.backends.host import Job

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
try:
    import webnn
except ImportError:
    sys.exit(
        "no Python on PATH has pywebnn. Install it under Python 3.12, "
        "and put that environment's bin folder on PATH, or name its interpreter with --python"
    )

_METHODS = {"where": "where_", "scatterND": "scatter_nd", "gatherND": "gather_nd", "isNaN": "is_nan"}
# Where a keyword is not the option's name, or the suite's older files call it something else.
_KEYWORDS = {"padding": "pads", "type": "data_type"}
# What WebNN takes for an option that is left out, where pywebnn wants it given, or has no keyword for it.
_DEFAULTS = {"upper": True, "diagonal": 0, "axis": 0, "roundingType": "floor", "outputShapeRounding": "floor"}


def run(job: Job) -> dict[str, Any] | None:
    if job.format != "webnn":
        raise NotImplementedError("pywebnn runs WebNN graphs")
    graph = job.graph
    context = webnn.ML().create_context(accelerated=False, device_type="cpu")
    builder, operands = context.create_graph_builder(), {}
    try:
        for name, tensor in graph["tensors"].items():
            if "values" in tensor:
                operands[name] = builder.constant(np.array(tensor["values"]), tensor["shape"], tensor["type"])
            elif name in job.inputs:
                operands[name] = builder.input(name, tensor["shape"], tensor["type"])
        for operator in graph["operators"]:
            results = _call(builder, operator, operands)
            operands.update(zip(operator["outputs"], results if isinstance(results, list) else [results], strict=False))
        built = builder.build({name: operands[name] for name in job.outputs})
        outputs: dict[str, Any] = context.compute(built, job.inputs)
    except NotImplementedError:
        raise
    except (OverflowError, RuntimeError, TypeError, ValueError) as error:
        job.refuse("error", str(error))
        return None
    return outputs


def _call(builder: Any, operator: dict[str, Any], operands: dict[str, Any]) -> Any:
    op, options = operator["op"], dict(operator["attributes"])
    method = getattr(builder, _METHODS.get(op, _snake_case(op)), None)
    if method is None:
        raise NotImplementedError(f"pywebnn has no {op}")
    if missing := [name for name in (*operator["inputs"], *operator["named_inputs"].values()) if name not in operands]:
        raise ValueError(f"no operand is called {missing[0]}")
    options.update((option, operands[name]) for option, name in operator["named_inputs"].items())
    arguments = [operands[name] for name in operator["inputs"]]
    if op == "concat":
        arguments = [arguments]
    elif op == "pad":
        arguments.append([*options.pop("beginningPadding"), *options.pop("endingPadding")])
    elif op == "softmax":
        options.setdefault("axis", 1)  # the older form takes a matrix and no axis
    parameters = inspect.signature(method).parameters
    keywords = {
        name: _DEFAULTS[name]
        for name, parameter in parameters.items()
        if name in _DEFAULTS and parameter.default is parameter.empty
    }
    for option, value in options.items():
        keyword = _KEYWORDS.get(option, _snake_case(option))
        if keyword in parameters:
            keywords[keyword] = value
        elif value is not None and option != "label" and value != _DEFAULTS.get(option):
            raise NotImplementedError(f"pywebnn's {op} has no option {option}")
    return method(*arguments, **keywords)


def _snake_case(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)
