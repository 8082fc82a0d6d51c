"""What a step means, so that a trace can name it and a diagnosis can change it."""

from enum import StrEnum


class Role(StrEnum):
    """Each comment gives the type of the thing that plays the role."""

    INPUT_ZERO_POINT = "input zero point"  # Value
    WEIGHT_ZERO_POINT = "weight zero point"  # Value
    OUTPUT_ZERO_POINT = "output zero point"  # Value
    WEIGHT = "weight"  # Value: [output channel, *kernel, input channel]
    BIAS = "bias"  # Value
    SCALE = "scale"  # Value: a real scale, a multiplier or a shift; one, or one for each channel
    BLOCK_SCALE = "block scale"  # Value: one for each block along the last axis
    DIVISOR = "divisor"  # Value: how many cells an average counts
    PADDING_FILL = "padding fill"  # Value
    WINDOW = "window"  # Window
    ACCUMULATOR = "accumulator"  # DType
    ROUNDING = "rounding"  # Rounding
    OVERFLOW = "overflow"  # Overflow
    CLAMP = "clamp"  # (low, high)
    COORDINATES = "coordinates"  # Sampling: where each output pixel of one axis falls in the input
    NAN_MODE = "NaN mode"  # bool: whether a NaN propagates
