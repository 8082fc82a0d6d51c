"""Names for a number that was fitted: simple ones, and those of the case itself."""

from collections.abc import Mapping
from fractions import Fraction
from math import isclose, isfinite, log2

import numpy as np

from opscope_engine.explain.diagnosis.formula import number_in_words
from opscope_engine.explain.diagnosis.mistake import BITS_FOR_ANY_NUMBER
from opscope_engine.explain.diagnosis.suspect import Suspect
from opscope_engine.ir.dtypes import FLOAT16, FLOAT32, INT8, INT16, UINT8
from opscope_engine.tape import primitives as p


def names_for(number: float, known: Mapping[str, float], within: float = 0.02) -> list[tuple[float, str, float]]:
    """The nearest simple numbers, and those of the case itself: each with its words, and the bits to name it."""
    number = float(number)
    found = [(value, f"{number_in_words(value)}, which is {name}", 3.0) for name, value in known.items()]
    found += [(0.0, "0", 0.0), (1.0, "1", 1.0)]
    for digits in (1, 2, 3):
        rounded = float(f"{number:.{digits}g}")
        found.append((rounded, number_in_words(rounded), 1 + 3.3 * digits))
    fraction = Fraction(number).limit_denominator(16) if abs(number) < 1e6 else Fraction(round(number))
    found.append((float(fraction), str(fraction), 1 + log2(fraction.denominator * (1 + abs(fraction.numerator)))))
    found.append((number, number_in_words(number), BITS_FOR_ANY_NUMBER))
    near = sorted(
        (each for each in found if isclose(each[0], number, rel_tol=within, abs_tol=1e-30)), key=lambda each: each[2]
    )
    distinct = {value: (value, words, bits) for value, words, bits in reversed(near)}
    return sorted(distinct.values(), key=lambda each: abs(each[0] - number))[:5]


def numbers_of(suspect: Suspect) -> dict[str, float]:
    """The case's own numbers, and what a slip makes of them."""
    own = {name: float(value) for name, value in suspect.numbers.items() if isfinite(value) and value not in (0, 1)}
    known = dict(own)
    for name, value in own.items():
        known |= {f"-{name}": -value, f"1 / {name}": 1 / value, f"{name} - 1": value - 1, f"{name} + 1": value + 1}
        known |= {f"{name} squared": value * value, f"sqrt({name})": abs(value) ** 0.5}
    for x in (x for x in suspect.tensors[:2] if x.size > 1 and x.dtype.is_float):
        values = x.tape.evaluate(x)
        known |= {
            f"the first element of {x.slot}": float(values.flat[0]),
            f"the last of {x.slot}": float(values.flat[-1]),
        }
    for dtype in (FLOAT32, FLOAT16) if suspect.result.dtype.is_float else ():
        known |= {
            f"the smallest normal {dtype}": dtype.smallest_normal,
            f"the epsilon of {dtype}": 0.5**dtype.fraction_bits,
        }
    narrow = (FLOAT16,) if suspect.result.dtype.is_float else (INT8, UINT8, INT16)
    for dtype in dict.fromkeys((suspect.tensors[0].dtype, suspect.result.dtype, *narrow)):
        known |= {f"the highest {dtype}": float(dtype.max), f"the lowest {dtype}": float(dtype.min)}
    for port in suspect.operator.ports[:4]:
        if (quantization := port.tensor.quantization) and quantization.zero_point:
            known[f"the zero point of {port.slot}"] = float(quantization.zero_point)
    for step in suspect.steps:
        if isinstance(step.primitive, p.Pool):
            cells = known["the window's size"] = float(np.prod([axis.kernel for axis in step.primitive.window]))
            known["1 / the window's size"] = 1 / cells
        elif isinstance(step.primitive, p.Reduce):
            count = known["N, the number of terms"] = float(step.types.operands[0].shape[-1])
            known |= (
                {"N / (N - 1)": count / (count - 1), "(N - 1) / N": 1 - 1 / count, "1 / N": 1 / count}
                if count > 1
                else {}
            )
            known |= {
                f"what pads {count:g} terms to a multiple of {n}": -count % n for n in (32, 16, 8, 4) if count % n
            }
    return known | {name: float(size) for name, size in suspect.sizes.items() if size > 4}
