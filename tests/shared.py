"""The public test files and Arm's tools. Where they are absent a test that needs them skips, and in CI it fails."""

import json
import os
import shutil
import tarfile
import tempfile
from functools import cache
from pathlib import Path

import pytest

PROJECT = Path(__file__).parent.parent
SAMPLES = PROJECT / "samples"
SHARED = PROJECT.parent / "shared"


def absent(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def arm_tools():
    """The folder of Arm's tosa_tools package, whose programs are in bin/."""
    folder = os.environ.get("OPSCOPE_TOSA_TOOLS")
    return Path(folder) if folder else absent("OPSCOPE_TOSA_TOOLS does not name Arm's tosa_tools package")


def shared(name):
    if not (SHARED / name).exists():
        absent(f"../shared/{name} is absent")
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
