"""What the commands that go through a whole suite take."""

import re
from collections.abc import Iterable
from pathlib import Path

import click

from opscope_app.cli.options import PATH
from opscope_app.harness.walk import Shard
from opscope_app.harness.writing import Unwritable, refuse_overwrite


def _parse_shard(context: click.Context, option: click.Parameter, text: str) -> Shard:
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter(f"{text!r} is not I/N with I from 1 to N", param_hint="--shard")
    return Shard(int(match[1]), int(match[2]))


shard = click.option(
    "--shard", default="1/1", metavar="I/N", callback=_parse_shard, help="Only the I-th of N parts, counting from 1."
)
junit = click.option("--junit", type=PATH, metavar="FILE", help="Also write a JUnit XML report.")


def check_report_target(target: Path, kind: str, mark: bytes, inputs: Iterable[str]) -> None:
    """Any file of a suite may be an input, so only an earlier report is replaced: one with `mark` near its start."""
    refuse_overwrite(target, inputs)
    if target.is_dir():
        raise Unwritable(f"{target} is a folder; give a file's name")
    if target.is_file():
        with target.open("rb") as stream:
            start = stream.read(500)
        if start and mark not in start:
            raise Unwritable(f"{target} holds something other than {kind}, and is not overwritten")
