"""Writes docs/operators.md and docs/rules.md from the definitions. A test fails while they are out of date."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from opscope_app.teaching import rulebook
from opscope_engine.dialects import dialect_named

DOCS = Path(__file__).parent.parent / "docs"
_VERSIONS = {"tosa": ("0.40", "0.60", "0.80", "1.0", "1.1"), "nnapi": (), "webnn": ("2024", "2025")}
_MADE = "`python scripts/generate_docs.py` writes this page"


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    yield ""
    for cells in (heading, ["---"] * len(heading), *rows):
        yield "| " + " | ".join(cell.replace("|", "\\|").replace("\n", "<br>") for cell in cells) + " |"


def _operators() -> Iterator[str]:
    yield "# Operators\n"
    yield f"{_MADE} from the operators' definitions."
    for name, versions in _VERSIONS.items():
        dialect = dialect_named(name)
        yield f"\n## {dialect.title}: {len(dialect.operators)} operators"
        rows = (
            [op, *("yes" if version in cls.versions else "" for version in versions), cls.summary]
            for op, cls in sorted(dialect.operators.items())
        )
        yield from _table(["Operator", *map(dialect.version_title, versions), "What it computes"], rows)


def _rule_row(name: str) -> list[str]:
    example = rulebook.example(name)
    finding = next(finding for finding in example.broken.findings if finding.rule == name)
    needs = "\n".join(f"`{line}`" for line in finding.needs.splitlines())
    return [name, str(example.broken.outcome), f"{finding.op}: {needs}" if finding.op else needs, example.why]


def _rules() -> Iterator[str]:
    yield "# TOSA rules\n"
    yield f"{_MADE} by running an example of each rule. The app's **Rules** page draws"
    yield "each example beside its repair. A rule with the outcome `unpredictable` is a REQUIRE of the specification."
    for family in rulebook.families():
        yield f"\n## {family.title}"
        yield from _table(["Rule", "Outcome", "The requirement, in an example", "Why"], map(_rule_row, family.rules))


def pages() -> dict[Path, str]:
    return {
        DOCS / name: "\n".join(lines) + "\n" for name, lines in (("operators.md", _operators()), ("rules.md", _rules()))
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
