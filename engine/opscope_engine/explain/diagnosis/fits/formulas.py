"""Finds the formula that the backend computes in place of a step, by trying every short one on a few elements."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import log2

import numpy as np

from opscope_engine.explain.diagnosis.evidence import Evidence
from opscope_engine.explain.diagnosis.fits.enumeration import OF_FLOATS, OF_INTEGERS, Enumeration
from opscope_engine.explain.diagnosis.fits.tail import Link, Tail
from opscope_engine.explain.diagnosis.formula import Formula, constant, variable
from opscope_engine.explain.diagnosis.mistake import UNUSUAL, Kind, Mistake
from opscope_engine.explain.diagnosis.recording import MOVES, Computation
from opscope_engine.ir.dtypes import Array

_WRONG_ELEMENTS, _RIGHT_ELEMENTS, _LEAST_DISTINCT = 7, 3, 4
_MOST_STEPS, _MOST_VARIABLES, _MOST_NUMBERS, _MOST_FOUND = 12, 6, 3, 2
_FORMULAS_FOR_THE_RESULT, _FORMULAS_FOR_THE_LAST_STEP, _FORMULAS_FOR_A_STEP = 300_000, 120_000, 24_000


def mistakes(tail: Tail, evidence: Evidence) -> Iterator[Mistake]:
    actual, wrong = evidence.actual.ravel(), np.flatnonzero(evidence.wrong & np.isfinite(evidence.actual))
    distinct, right = wrong[np.unique(actual[wrong], return_index=True)[1]], np.flatnonzero(~evidence.wrong)
    if len(distinct) >= _LEAST_DISTINCT:
        needed, right = _spread(distinct, _WRONG_ELEMENTS), _spread(right, _RIGHT_ELEMENTS)
    elif evidence.right.min() >= 0 and evidence.right.max() == 1 and not evidence.dtype.is_float:
        # A truth value says little, so more of them are needed, right ones too.
        needed, right = np.concatenate([_spread(each, _WRONG_ELEMENTS + 3) for each in (wrong, right)]), right[:0]
    else:
        return
    steps = [link for link in tail.links[::-1] if _is_a_value(link)]
    inputs = [link for link in steps[::-1] if link.suspect is tail.links[-1].suspect and not link.step.primitive]
    searches = [
        (
            link,
            _variables(link, steps),
            [1, 2, 0],
            _FORMULAS_FOR_THE_LAST_STEP if link is steps[0] else _FORMULAS_FOR_A_STEP,
        )
        for link in steps[:_MOST_STEPS]
    ]
    searches += [(tail.links[-1], inputs[:_MOST_VARIABLES], [1], _FORMULAS_FOR_THE_RESULT)] if inputs else []
    for link, variables, numbers, most in searches:
        formulas = _enumerate(link, variables, numbers, np.concatenate([needed, right]), most)
        for row in _fitting_rows(tail, link, formulas, evidence, needed, right):
            formula, bits = formulas.formula(row), log2(row + 2) + log2(len(searches)) + 2
            prior = UNUSUAL + formulas.length(row) / 8 + len(formula.words) / 64
            yield _computed_as(link, formula, variables, prior, bits)


def _fitting_rows(
    tail: Tail, link: Link, formulas: Enumeration, evidence: Evidence, needed: Array, right: Array
) -> list[int]:
    """Of the formulas that give the `needed` elements: the shortest, and those that leave most `right` ones so."""
    rows, actual = np.arange(len(formulas.values)), evidence.actual.ravel()
    for column, element in enumerate(needed.tolist()):
        results = tail.carry(link, formulas.values[rows, column], element)
        if not (rows := rows[evidence.are_equal(results, actual[element])]).size:
            return []
    hits = evidence.are_equal(tail.carry(link, formulas.values[rows, len(needed) :], right), actual[right]).sum(axis=1)
    return list(dict.fromkeys([*rows[np.argsort(-hits, kind="stable")[:_MOST_FOUND]].tolist(), int(rows[0])]))


def _spread(elements: Array, count: int) -> Array:
    """The middle one first, since the ends are often saturated."""
    picked = elements[np.linspace(0, len(elements) - 1, min(count, len(elements))).astype(int)]
    return np.asarray(np.roll(picked, len(picked) // 2))


def _is_a_value(link: Link) -> bool:
    """Whether it varies, and is more than another step's values moved about."""
    is_own = not (link.only_moves or (link.operands and isinstance(link.step.primitive, MOVES)))
    is_operand = link.step.primitive is None and link.suspect.name_of(link.at)
    if link.at in link.suspect.spelling:
        return False
    return bool(is_own or is_operand) and link.step.types.result.size > 1


def _variables(link: Link, steps: Sequence[Link]) -> list[Link]:
    """The operands first, then the step itself and those just before it. Each has words of its own."""
    earlier = [other for other in steps if other.suspect is link.suspect and other.at <= link.at]
    by_words = {link.suspect.formula(other.at): other for other in earlier}
    named = sorted(by_words.items(), key=lambda item: bool(item[1].operands and item[1].step.primitive))
    return [other for words, other in named if words not in ("...", "table") and (other is link or "..." not in words)][
        :_MOST_VARIABLES
    ]


def _enumerate(link: Link, variables: Sequence[Link], plain: Sequence[int], elements: Array, most: int) -> Enumeration:
    is_float, suspect = link.step.types.result.dtype.is_float, link.suspect
    named = [(float(number), name) for name, number in suspect.numbers.items() if number not in (0, 1)]
    numbers = [*named[:_MOST_NUMBERS], *((float(number), "") for number in plain)]
    leaves = [variable(suspect.formula(other.at), number) for number, other in enumerate(variables)]
    leaves += [constant(number, name) for number, name in numbers]
    rows = [*(other.values[elements] for other in variables), *(np.full(len(elements), n) for n, _ in numbers)]
    formulas = Enumeration(leaves, np.array(rows, np.float64), OF_FLOATS if is_float else OF_INTEGERS, most)
    suspect.recording.budget.spend(8 * formulas.values.size + 1_000_000)
    return formulas


def _computed_as(link: Link, formula: Formula, variables: Sequence[Link], prior: float, bits: float) -> Mistake:
    own = link.suspect.formula(link.at)
    is_nameless = own == "..." or link.at in link.suspect.recording.results
    cause = f"{'the result' if is_nameless else own} is computed as {formula.words}"
    steps = {link.place: partial(_compute, link, formula, variables)}
    return Mistake(Kind.FORMULA, cause, "", prior, bits, link.suspect.operator.invocation.site, steps=steps)


def _compute(link: Link, formula: Formula, variables: Sequence[Link], c: Computation) -> Array:
    values = np.zeros(c.shape)
    operands = (c.values.get(other.at, other.values).flat[other.places].astype(np.float64) for other in variables)
    values.flat[link.places] = formula(*operands)
    return values
