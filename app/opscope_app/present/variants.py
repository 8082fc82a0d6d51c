"""NNAPI's generator turns each example into many variants, and tells them apart only by words in their names."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from opscope_converters import Entry

_VARIANT = re.compile(
    r"_(?:nhwc|nchw|relaxed|relu[16]?|none|float16|float32|int32|quant8_signed|quant8|quant16|channelQuant8(?:_signed)?"
    r"|dim\d|axis\d|neg|all_inputs_as_internal|all_tensors_as_inputs|dynamic_output_shape|weight_as_input)(?=_|$)"
)


def grouped_variants(entries: Sequence[Entry]) -> dict[str, dict[str, str]]:
    """For each example, its cases' names and their short titles. Other formats make one group."""
    groups: dict[str, dict[str, str]] = {}
    for entry in entries:
        if entry.format == "nnapi" and (name := entry.name.removeprefix("get_test_model")) != entry.name:
            example = _VARIANT.sub("", name).strip("_") or "first"
            title = ", ".join(word.strip("_") for word in _VARIANT.findall(name)) or "plain"
            members = groups.setdefault(f"example {example}", {})
            members[entry.name] = entry.name if title in members.values() else title
        else:
            groups.setdefault("other cases", {})[entry.name] = entry.name
    return groups if len(groups) < len(entries) else {"cases": {entry.name: entry.name for entry in entries}}


def case_title(file: str, case: str) -> str:
    """Every NNAPI file has the same names for its cases, so among many files they go by the file's name."""
    return re.sub("^get_test_model", lambda _: PurePath(file).name.partition(".")[0], case)
