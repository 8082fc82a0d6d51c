"""The public test files, which stay beside the project. A test that needs them skips where they are absent."""

import json
import shutil
import tarfile
import tempfile
from functools import cache
from pathlib import Path

import pytest

PROJECT = Path(__file__).parent.parent
SAMPLES = PROJECT / "samples"
SHARED = PROJECT.parent / "shared"


def shared(name):
    if not (SHARED / name).exists():
        pytest.skip(f"../shared/{name} is absent")
    return SHARED / name


def seed(number):
    return next(shared("seeds").glob(f"{number:03}_*"))


@cache
def corpus(name):
    """The folder of one corpus set, unpacked on first use to a cache outside the project."""
    archive = shared(f"corpus/{name}.tar.xz")
    folder = Path(tempfile.gettempdir()) / "opscope-corpus" / f"{name}-{archive.stat().st_size}"
    if not folder.exists():
        folder.parent.mkdir(exist_ok=True)
        scratch = Path(tempfile.mkdtemp(dir=folder.parent))
        with tarfile.open(archive) as tar:
            tar.extractall(scratch, filter="data")
        try:
            scratch.rename(folder)
        except OSError:  # another test process was faster
            shutil.rmtree(scratch)
    return folder / name


def index(name):
    return [json.loads(line) for line in (corpus(name) / "index.jsonl").read_text().splitlines()]
