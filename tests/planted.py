"""Backends that are right but for one planted bug, which shows only under its condition.

Each is a function of this module, so `tests.planted:NAME` is its --backend. They compute with opscope's lowering,
from the test's own file, and spoil one operator's result.
"""

import os
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from opscope_converters import load
from opscope_engine.execute.lowering import lower, with_quirks
from opscope_engine.tape.deviation import Deviation


@dataclass(frozen=True)
class Bug:
    """`when` takes the bound operator. `effect` takes that and its first result, and gives the wrong one."""

    op: str
    when: Callable
    effect: Callable

    def __call__(self, job):
        return run_with_bugs(job, [self])

    def deviations(self, operator):
        if operator.name != self.op or not self.when(operator):
            return []
        spoiled = []

        def spoil(result):
            if spoiled or not result.size:
                return result
            right = result.tape.evaluate(result)
            with np.errstate(all="ignore"):
                wrong = np.asarray(self.effect(operator, right.copy())).astype(result.dtype.storage)
            spoiled.append(result)
            return result.tape.constant(wrong, result.dtype)

        return [Deviation(result=spoil)]


@dataclass(frozen=True)
class MissingCheck:
    """A backend that lets a graph through although it breaks `rule`."""

    op: str
    rule: str
    when: Callable = lambda operator: True

    def __call__(self, job):
        lowering = lower(graph_of(job), job.inputs)
        if not lowering.findings:
            return run_with_bugs(job, [])
        first = lowering.findings[0]
        if (first.op, first.rule) != (self.op, self.rule) or not self.when(lowering.operator_at.get(first.site)):
            job.refuse("error", first.message)
        return None


def graph_of(job):
    (entry,) = load(str(job.file("test")))
    return entry.read().graph


def run_with_bugs(job, bugs):
    def hook(operator):
        return [*with_quirks(operator), *(each for bug in bugs for each in bug.deviations(operator))]

    lowering = lower(graph_of(job), job.inputs, hook=hook)
    if lowering.findings:
        return job.refuse("error", lowering.findings[0].message)
    results = {name: lowering.tensors[name].value for name in job.outputs}
    return {name: value.tape.evaluate(value).astype(value.dtype.storage) for name, value in results.items()}


def values(argument):
    return argument.tape.evaluate(argument)


def first(operator):
    return values(operator.arguments[0])


def changed(result):
    """Clearly other values, of the same type."""
    if result.dtype == bool:
        return ~result
    return np.where(np.abs(result) > 8, result // 2, result + 9)


def all_wrong(operator, result):
    return changed(result)


def wrong_at(*index):
    def effect(operator, result):
        result[index] = changed(result)[index]
        return result

    return effect


def zero_at(*index):
    def effect(operator, result):
        result[index] = 0
        return result

    return effect


def last_wrong(operator, result):
    result.flat[-1] = changed(result).flat[-1]
    return result


def wrong_where(mask_of):
    return lambda operator, result: np.where(mask_of(operator, result), changed(result), result)


def crash(operator, result):
    raise RuntimeError(f"no tile fits {result.size} values")


def always(operator):
    return True


EVERY = slice(None)

top_row = Bug("CONV2D", lambda o: o.pad[0] > 0 and o.weight.shape[0] >= 3, wrong_at(EVERY, 0))
lowest_value = Bug("neg", always, wrong_where(lambda o, y: first(o) == -np.inf))
deep_layer = Bug("TANH", always, wrong_where(lambda o, y: first(o) > 1.5))
unchecked_size = MissingCheck("CONV2D", "ConvOutputShapeMismatch")
_runs = count()


def two_crashes(job):
    """Shrinking the first leads into the second."""
    (size,) = {values.size for values in job.inputs.values()}
    raise RuntimeError(f"too many: {size} ```<b>" if size > 6 else "too few")


def two_errors(job):
    """Far off on many values, and one step off on few."""
    (x,) = job.inputs.values()
    return -x + (50 if x.size > 6 else 1)


def flaky(job):
    return two_errors(job) if next(_runs) % 3 else run_with_bugs(job, [])


def interrupted(job):
    """On its twelfth run it presses Ctrl-C for the command that $SHRINKER names."""
    if next(_runs) == 11:
        os.kill(int(Path(os.environ["SHRINKER"]).read_text()), signal.SIGINT)
        time.sleep(30)
    return two_errors(job)
