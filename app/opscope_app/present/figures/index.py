"""A list of names to choose from, with a line on each."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import htpy as h


class IndexEntry(NamedTuple):
    """A name, what it means, and the attributes of the link to it."""

    name: str
    summary: str
    link: dict[str, str]


def matching_entries(entries: Iterable[IndexEntry], search: str) -> list[IndexEntry]:
    """Those with every word of `search`, and first those that have the first word in their name."""
    words = search.lower().replace("_", "").split()
    found = [x for x in entries if all(word in f"{x.name} {x.summary}".lower().replace("_", "") for word in words)]
    return sorted(found, key=lambda entry: any(word not in entry.name.lower().replace("_", "") for word in words[:1]))


def index(sections: Mapping[str, Sequence[IndexEntry]], if_empty: str) -> h.Node:
    return [
        h.section(".index")[
            h.h4[title],
            h.div[[h.div(entry.link)[h.b(".link")[entry.name], h.span[entry.summary]] for entry in entries]],
        ]
        for title, entries in sections.items()
        if entries
    ] or h.p(".muted")[if_empty]
