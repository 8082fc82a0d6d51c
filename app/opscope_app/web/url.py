"""The selection lives in the URL, so that a link reopens it and Back undoes it. Widgets here show and change it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import streamlit as st

from opscope_app.harness.filters import FACETS
from opscope_app.teaching.gallery import samples

T = TypeVar("T")

SOURCES = ("sample", "path", "upload", "example")
_SLICE = ("axes", "at", "cell", "slices", "terms")
_SELECTION = ("block", "op", "tensor", *_SLICE)
_CASE = (*_SELECTION, "edits", "actual", "dumps", "by_position", "own_inputs", "own_actuals")
# What no longer makes sense once a parameter changes.
_OUTDATES: Mapping[str, tuple[str, ...]] = {
    "file": ("case", *_CASE),
    "case": _CASE,
    "block": _SELECTION,
    "op": ("tensor", *_SLICE),
    "tensor": ("op", *_SLICE),
    "at": ("cell",),
    "cell": ("at",),
    "rule": ("block",),
    **dict.fromkeys((*FACETS, "search", "tested"), ("start",)),
}
# Selecting something leads to the view that shows it, unless the present view does.
_VIEWS = {"op": ("operator", "source", "what-if"), "tensor": ("values", "source", "what-if", "compare")}


def parameters() -> dict[str, str]:
    """A link that names only a lesson stands for the lesson's first view."""
    stated = st.query_params.to_dict()
    sample = samples().get(stated["sample"]) if stated.keys() == {"sample"} else None
    return stated | sample.opens if sample else stated


def get(name: str, default: str = "") -> str:
    return parameters().get(name, default)


def numbers(name: str) -> tuple[int | None, ...]:
    """A list such as "0,3,1". What is no number comes back as None."""
    parts = get(name).split(",") if name in parameters() else ()
    return tuple(int(part) if part.isascii() and part.isdecimal() and len(part) < 18 else None for part in parts)


def number(name: str) -> int | None:
    return next(iter(numbers(name)), None)


def go(**changes: Any) -> None:
    """None takes a parameter out. A new source starts afresh."""
    kept = {} if changes.keys() & set(SOURCES) else parameters()
    changes = {name: _as_text(value) for name, value in changes.items()}
    is_comparing = kept and not kept.get("view") and st.session_state.get("view") == "compare"  # by default
    for name, views in _VIEWS.items():
        if changes.get(name) and ("compare" if is_comparing else kept.get("view")) not in views:
            changes.setdefault("view", "compare" if name == "tensor" and kept.get("view") == "layers" else views[0])
    outdated = {lost for name in changes if changes[name] != kept.get(name) for lost in _OUTDATES.get(name, ())}
    merged = {name: value for name, value in kept.items() if name not in outdated} | changes
    st.query_params.from_dict({name: value for name, value in merged.items() if value is not None})


def widget_arguments(key: str, value: T, change: Callable[[T], None]) -> dict[str, Any]:
    """The arguments that make a widget show a value, and report a new one."""
    st.session_state[key] = value
    return {"key": key, "on_change": lambda: change(st.session_state[key])}


def select(
    label: str, options: Sequence[T], value: T, change: Callable[[T], None], text: Callable[[T], str] = str, **look: Any
) -> None:
    arguments = widget_arguments(label.lower().replace(" ", "-"), value, change)
    st.selectbox(label, options, format_func=text, label_visibility="collapsed", **arguments, **look)


def search_field(name: str, placeholder: str) -> str:
    """It is set only when the URL differs, so that a page which is drawn again does not undo what is being typed."""
    if st.session_state.get(name) != get(name):
        st.session_state[name] = get(name)
    st.text_input(
        placeholder,
        placeholder=placeholder,
        icon=":material/search:",
        label_visibility="collapsed",
        key=name,
        on_change=lambda: go(**{name: st.session_state[name] or None}),
    )
    return get(name)


def steppers(name: str, values: Sequence[str], value: str) -> None:
    for word, icon, step in (("Previous", "chevron_left", -1), ("Next", "chevron_right", 1)) if values[1:] else ():
        neighbour = {name: values[(values.index(value) + step) % len(values)]}
        st.button("", icon=f":material/{icon}:", help=f"{word} {name}", key=icon, on_click=go, kwargs=neighbour)


def tabs(name: str, titles: Mapping[str, str], value: str) -> None:
    arguments = widget_arguments(name, value, lambda chosen: go(**{name: chosen}))
    st.segmented_control(
        name, list(titles), format_func=titles.__getitem__, required=True, label_visibility="collapsed", **arguments
    )


def toggle(label: str, name: str, help: str | None = None) -> bool:
    st.toggle(
        label, help=help, **widget_arguments(name, bool(get(name)), lambda is_on: go(**{name: 1 if is_on else None}))
    )
    return bool(get(name))


def _as_text(value: Any) -> str | None:
    if isinstance(value, tuple | list):
        return ",".join("" if item is None else str(item) for item in value)
    return None if value is None else str(value)
