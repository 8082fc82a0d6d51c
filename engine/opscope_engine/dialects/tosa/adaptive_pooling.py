"""Pools whose window is given by shape operands."""

from opscope_engine.dialects.tosa.base import tosa
from opscope_engine.dialects.tosa.pooling import AvgPool2d, MaxPool2d, Pool
from opscope_engine.dialects.tosa.size_lists import SizeList
from opscope_engine.opdef.signature import Meaning


class AdaptivePool(Pool):
    kernel = SizeList(2)
    stride = SizeList(2)
    pad = SizeList(4, means=Meaning.PADDING)


@tosa.operator("MAX_POOL2D_ADAPTIVE", "Is MAX_POOL2D with its kernel, stride and padding as operands.", since="1.1")
class MaxPool2dAdaptive(AdaptivePool, MaxPool2d):
    pass


@tosa.operator("AVG_POOL2D_ADAPTIVE", "Is AVG_POOL2D with its kernel, stride and padding as operands.", since="1.1")
class AvgPool2dAdaptive(AdaptivePool, AvgPool2d):
    forms = ("input input_zp output_zp kernel stride pad",)
