"""Markup that changes the page's URL when it is clicked. In an exported report it is plain text."""

import json

import htpy as h


def link_attributes(**changes: object) -> dict[str, str]:
    """Attributes for any element. A change to None takes a parameter out."""
    return {"data-go": json.dumps(changes), "tabindex": "0", "role": "button"}


def tensor_link(address: str, text: str | None = None) -> h.Element:
    return h.code(".link", link_attributes(tensor=address))[text or address]
