"""The diagnostic codes. An entry's examples are its docs, its `explain` text and its test."""

import functools
import textwrap
import tomllib
from pathlib import Path
from typing import NamedTuple


class CatalogueEntry(NamedTuple):
    code: str
    title: str
    description: str
    failing: str
    corrected: str
    severity: str = "error"


@functools.cache
def entries() -> dict[str, CatalogueEntry]:
    """Every entry by its code, in order."""
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {code: CatalogueEntry(code, **table) for code, table in tables.items()}


def explain(code: str) -> str | None:
    """What `scopeguard explain CODE` prints, with no final newline; None for an unknown code."""
    entry = entries().get(code.upper())
    if entry is None:
        return None
    parts = (
        f"{entry.code} ({entry.severity}): {entry.title}",
        entry.description,
        "Failing:",
        textwrap.indent(entry.failing, "    "),
        "Corrected:",
        textwrap.indent(entry.corrected, "    "),
    )
    return "\n\n".join(part.rstrip() for part in parts)
