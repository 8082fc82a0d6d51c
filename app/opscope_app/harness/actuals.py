"""A backend's tensor files, matched to the tensors of a case and read as those."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from msgspec import Struct

from opscope_app.harness.backends.job import OUTCOME_FILE
from opscope_app.harness.tensors import scales_beside
from opscope_app.harness.writing import file_name
from opscope_converters import Entry
from opscope_converters.discovery import Collection
from opscope_converters.io.array_formats import is_pickle, tensor_names
from opscope_converters.io.files import File, holding, is_litter, on_disk
from opscope_converters.io.magic import is_archive
from opscope_converters.io.tensor_files import read_printed, read_tensor
from opscope_engine import Report
from opscope_engine.ir.data import Printed, try_reshape
from opscope_engine.ir.dtypes import Array, Shape, TensorType
from opscope_engine.ir.errors import Unreadable
from opscope_engine.ir.wording import listed
from opscope_engine.judge.given import judgeable, only_output, tensor_at

# A file, a folder or an archive, and the tensor that the user says it is.
Actual = tuple[str | None, File]


class Matching(Struct):
    """A backend's tensors by address, and what became of its files.

    `sources` has the file of each address. `proposed` gives some of the `unmatched` files the address that their shape
    and position suggest. `notes` tell the user of every match that no name vouches for.
    """

    tensors: dict[str, Array | Printed] = {}
    sources: dict[str, str] = {}
    unmatched: list[str] = []
    proposed: dict[str, str] = {}
    notes: list[str] = []
    outcome: File | None = None


class _Dump(NamedTuple):
    """One tensor of a backend's: a file, or one `key` of a file that holds several. `names` are what it may go by."""

    title: str
    file: File
    key: str
    names: tuple[str, ...]
    is_lone: bool = False


def read_actuals(report: Report, files: Sequence[Actual], entry: Entry | None = None) -> dict[str, Array | Printed]:
    """For a caller that has no place to show what was left over, which is then refused."""
    matching = match_actuals(report, files, entry)
    if matching.unmatched:
        outputs = listed(report.case.graph.entry.outputs[:5], "or")
        raise Unreadable(f"the graph has no tensor for {listed(matching.unmatched[:5])}; try {outputs}")
    return matching.tensors


def match_actuals(
    report: Report, files: Sequence[Actual], entry: Entry | None = None, *, by_position: bool = False
) -> Matching:
    """Takes each tensor by its name. `by_position` accepts the proposals for those whose names match nothing."""
    matching, addresses, left = Matching(), tensor_aliases(report, entry), list[_Dump]()

    def take(address: str, dump: _Dump) -> None:
        if address in matching.sources:
            raise Unreadable(f"values for {address} are given twice, in {matching.sources[address]} and {dump.title}")
        value = tensor_at(report, address).value
        matching.tensors[address] = read_printed(dump.file, value.dtype, dump.key or address, value.shape)
        matching.sources[address] = dump.title

    for stated, file in files:
        if stated:
            take(addresses.get(stated, stated), _Dump(file.name, file, stated, ()))
            continue
        for dump in _dumps(file, addresses):
            address = next((addresses[name] for name in dump.names if name in addresses), None)
            if dump.is_lone and not (address and tensor_at(report, address).producer):
                address = only_output(report)
                matching.notes.append(f"{dump.title} is taken for {address}, the only output.")
            if address:
                take(address, dump)
            elif dump.file.name == OUTCOME_FILE:
                matching.outcome = dump.file
            else:
                left.append(dump)
    for file in (file for _, file in files):
        for address in [address for address, title in matching.sources.items() if title == file.name]:
            bound = tensor_at(report, address)
            scale = bound.tensor.scale and bound.scope + bound.tensor.scale
            if scale and scale not in matching.sources and (beside := scales_beside(file)):
                take(scale, _Dump(beside.name, beside, "", ()))
                matching.notes.append(f"{beside.name} is taken for the scales of {address}.")
    proposals = _proposals(report, left, matching.sources)
    for dump in left:
        if by_position and dump.title in proposals:
            take(proposals[dump.title], dump)
            matching.notes.append(f"{dump.title} is taken for {proposals[dump.title]}, by its shape and position.")
        else:
            matching.unmatched.append(dump.title)
    matching.proposed = {title: proposals[title] for title in matching.unmatched if title in proposals}
    return matching


def tensor_aliases(report: Report, entry: Entry | None = None) -> dict[str, str]:
    """The address behind each name that a tensor goes by. A label that several tensors share names none of them."""
    block = report.case.graph.entry
    known = {address: bound for address, bound in judgeable(report).tensors.items() if bound.value.is_known}
    labelled = defaultdict[str, list[str]](list)
    for address, bound in known.items():
        labelled[bound.tensor.label].append(address)
    weakest_first = [
        *((f"input-{position}", name) for position, name in enumerate(block.inputs)),
        *((f"output-{position}", name) for position, name in enumerate(block.outputs)),
        *((alias, name) for name, tensor in block.tensors.items() for alias in tensor.aliases),
        *((label, addresses[0]) for label, addresses in labelled.items() if label and len(addresses) == 1),
        *((PurePosixPath(file).stem, name) for name, file in (entry.output_files() if entry else {}).items()),
        *((alias, name) for name, tensor in block.tensors.items() for alias in tensor.aliases),
        *((file_name(address), address) for address in known),
        *((address, address) for address in known),
    ]
    return {alias: address for alias, address in weakest_first if address in known}


def _dumps(file: File, addresses: Mapping[str, str]) -> Iterator[_Dump]:
    if file == on_disk(file.path) and os.path.isdir(file.path):  # noqa: PTH112 - Path.is_dir raises for a long name
        collection = Collection.at(file.path)
    elif is_archive(data := file.read()) and not (tensor_names(data) or is_pickle(data)):
        collection = Collection.of(holding(file.path, data))
    else:
        yield from _dumps_in(holding(file.name, data), file.name, is_lone=True)
        return
    if collection.problem:
        raise type(collection.problem)(f"{file.name}: {collection.problem}")
    for member in collection.files:
        if not is_litter(path := collection.inner_path(member)):
            is_named = member.name.endswith(".npy") or any(name in addresses for name in _path_names(path))
            if is_named and not member.name.endswith((".npz", ".safetensors")):  # need not be read yet
                yield _Dump(path, member, "", _path_names(path))
            else:
                yield from _dumps_in(member, path, is_lone=False)


def _dumps_in(file: File, path: str, *, is_lone: bool) -> Iterator[_Dump]:
    keys = tensor_names(data := file.read())
    if len(keys) > 1:
        held = holding(file.name, data)
        yield from (_Dump(f"{path}:{key}", held, key, _path_names(f"{key}.npy")) for key in keys)
    else:
        yield _Dump(path, file, "", (*keys, *map(unquote, keys), *_path_names(path)), is_lone)


def _path_names(path: str) -> tuple[str, ...]:
    """A name with slashes makes folders, so each tail of the path counts, the longest first."""
    parts = PurePosixPath(path).parts
    tails = (PurePosixPath(*parts[start:]) for start in range(len(parts)))
    names = (name for tail in tails for name in (str(tail), str(tail.parent / tail.stem)))
    return tuple(spelling for name in names for spelling in (name, unquote(name)))


def _proposals(report: Report, dumps: Sequence[_Dump], taken: Mapping[str, str]) -> dict[str, str]:
    """Pairs files with the tensors that they fit, in order, wherever there are as many of the one as of the other."""
    if not dumps:
        return {}
    outputs = report.case.graph.entry.outputs
    computed = {
        address: TensorType(bound.value.dtype, bound.value.shape)
        for address, bound in judgeable(report).tensors.items()
        if address not in taken and bound.value.is_known and (address in outputs or _is_computed(report, address))
    }
    rivals = defaultdict[tuple[str, ...], list[str]](list)
    for dump in sorted(dumps, key=lambda dump: _natural_order(dump.title)):
        fitting = _fitting_types(dump, set(computed.values()))
        rivals[tuple(address for address, type in computed.items() if type in fitting)].append(dump.title)
    proposals: dict[str, str] = {}
    for addresses, titles in rivals.items():
        for candidates in (addresses, [name for name in dict.fromkeys(outputs) if name in addresses]):
            if len(candidates) == len(titles) and not set(candidates) & set(proposals.values()):
                proposals |= zip(titles, candidates, strict=True)
                break
    return proposals


def _is_computed(report: Report, address: str) -> bool:
    """Backends do not dump constants."""
    block = report.case.graph.entry
    return any(block.nodes[position].operands for position in block.producers.get(address, ()))


def _fitting_types(dump: _Dump, types: set[TensorType]) -> set[TensorType]:
    try:
        values = read_tensor(dump.file, None, dump.key)
    except Unreadable:  # raw bits, which take a type to read, or no tensor at all
        file = holding(dump.file.name, dump.file.read())
        return {type for type in types if _shape_as(file, dump.key, type) == type.shape}
    return {type for type in types if try_reshape(values, type.shape) is not None}


def _shape_as(file: File, key: str, type: TensorType) -> Shape | None:
    try:
        return read_tensor(file, type.dtype, key, type.shape).shape
    except Unreadable:
        return None


def _natural_order(title: str) -> list[tuple[int, str]]:
    """Puts layer2 before layer10."""
    return [(int(part), "") if part.isdecimal() else (-1, part) for part in re.split(r"(\d+)", title)]
