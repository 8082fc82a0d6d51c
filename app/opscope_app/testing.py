"""Live backends for programs, and a suite as pytest tests."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from opscope_app.harness.backends.backend import Backend
from opscope_app.harness.backends.specs import open_backend
from opscope_app.harness.baseline import Baseline
from opscope_app.harness.scheduling import results_of
from opscope_app.harness.support import doubts_about
from opscope_app.harness.triage import LiveTriageJob, TriageLine
from opscope_app.harness.walk import Place, Walk
from opscope_converters import Entry
from opscope_converters.discovery import Collection
from opscope_converters.io.files import on_disk

__all__ = ["Backend", "open_backend", "suite_test"]

StrPath = str | os.PathLike[str]


def suite_test(
    suite: StrPath,
    backend: str | Backend,
    *,
    baseline: StrPath | None = None,
    supports: Iterable[str] | None = None,
    seed: int = 0,
    **options: Any,
) -> Callable[..., None]:
    """A pytest function with a test for each case, judged as `opscope triage` does. `options` are those of `assess`.

    A failure that the baseline has is an expected one, and what the backend does not support is skipped.
    """
    import pytest  # only those who call this have it

    live = open_backend(backend) if isinstance(backend, str) else backend
    earlier = None if baseline is None else Baseline(on_disk(os.fspath(baseline)))
    names = None if supports is None else frozenset(supports.split(",") if isinstance(supports, str) else supports)
    for doubt in doubts_about(names) if names else ():
        warnings.warn(f"supports: {doubt}", stacklevel=2)
    job = LiveTriageJob(live, seed, options=options | {"complete": True}, supports=names)
    cases = [pytest.param(entry, place, id=f"{place.inner_path}:{entry.name}") for entry, place in _cases(suite)]

    @pytest.mark.parametrize(("entry", "place"), cases)
    def test(entry: Entry, place: Place, request: pytest.FixtureRequest) -> None:
        request.config.add_cleanup(live.close)
        line = job(entry, place)
        if earlier:
            line = replace(line, change=earlier.change_of(line))
        if line.exit_status:
            pytest.fail(_failure_text(line), pytrace=False)
        if line.is_failure:
            pytest.xfail(line.summary)
        if line.status == "skipped":
            pytest.skip(line.summary)

    return test


def _cases(suite: StrPath) -> Iterator[tuple[Entry, Place]]:
    return results_of(Walk(Collection.at(os.fspath(suite)), lambda entry, place: (entry, place)), jobs=1)


def _failure_text(line: TriageLine) -> str:
    return f"{line.file}, {line.case}\n{line.explanation or line.summary}"
