"""What Android's CPU reference, and so its tests' expected values, do against NNAPI's documentation."""

from opscope_engine.dialects.nnapi.base import nnapi
from opscope_engine.dialects.nnapi.normalization import InstanceNormalization
from opscope_engine.dialects.nnapi.quantization import real, stored
from opscope_engine.dialects.nnapi.quantized_lstm import Quantized16BitLstm
from opscope_engine.dialects.nnapi.tolerance import FIRST_FORM
from opscope_engine.opdef.operator import Operator
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.deviation import Deviation
from opscope_engine.tape.formulas.reduction import mean


@nnapi.quirk("uncentred-variance", "takes the mean of the squares for the variance")
def uncentred_variance(operator: Operator) -> Deviation | None:
    """Android's reference did so until October 2019."""
    if isinstance(operator, InstanceNormalization) and operator.version == FIRST_FORM:
        return Deviation(lower=_normalize_by_mean_square)
    return None


def _normalize_by_mean_square(operator: InstanceNormalization, t: Tape) -> Value:
    x, axes = real(operator.input), operator.spatial_axes
    normalized = (x - mean(x, axes, keep=True)) / p.sqrt(mean(x * x, axes, keep=True) + operator.epsilon)
    return stored(normalized * operator.gamma + operator.beta, operator.output)


@nnapi.quirk("swapped-weights", "joins its weights as [recurrent, input] but its signals as [input, previous output]")
def swapped_weights(operator: Operator) -> Deviation | None:
    if isinstance(operator, Quantized16BitLstm):
        return Deviation(lower=lambda cell, t: cell.step(weight_order=("recurrent", "input")))
    return None
