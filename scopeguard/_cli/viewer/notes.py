"""Decisions and diagnostics in the words that every view uses."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from scopeguard._compiler.pipeline import Translation
from scopeguard._compiler.reports import Decision, Diagnostic, Location
from scopeguard._terminal import counted, printable

# "settled" is a site that is rightly left alone, and "marked" a change that loops are told of.
Level = Literal["lowered", "unlowered", "settled", "marked", "warning", "error"]


class MarginNote(NamedTuple):
    """What is said about one place. Its text is safe to print."""

    location: Location
    level: Level
    title: str
    text: str
    details: tuple[str, ...]

    def one_line(self, path: str) -> str:
        said = "; ".join((self.text, *self.details))
        return f"{printable(path)}:{self.location.line}: {self.title}: {said}"


def notes_of(translation: Translation, findings: Sequence[Diagnostic] = ()) -> list[MarginNote]:
    """`findings` are those of `check`. One that the translation has too is given once."""
    found = {(each.location, each.code): each for each in (*translation.diagnostics, *findings)}
    sites = {_sameness(note): note for note in map(note_of, translation.decisions)}
    notes = [*sites.values(), *map(_finding, found.values())]
    return sorted(notes, key=lambda note: note.location.line)


def _sameness(note: MarginNote) -> object:
    """A line can hold several marks, and one note serves for all that have one reason."""
    return (note.location.line, note.text) if note.level == "marked" else note


def note_of(decision: Decision) -> MarginNote:
    reason, cause = decision.reason, decision.cause
    if cause and cause.line != decision.location.line and f"line {cause.line}" not in reason:
        reason += f" (line {cause.line})"
    return MarginNote(
        decision.location,
        _level(decision),
        printable(f"{decision.kind}: {decision.outcome}"),
        printable(reason),
        (printable(f"faster: {decision.advice}"),) if decision.advice else (),
    )


def _level(decision: Decision) -> Level:
    if decision.lowered:
        return "marked" if decision.kind == "change" else "lowered"
    return "settled" if decision.is_settled else "unlowered"


def _finding(diagnostic: Diagnostic) -> MarginNote:
    details = [f"line {label.location.line}: {label.text}" for label in diagnostic.labels]
    if diagnostic.help:
        details.append(f"help: {diagnostic.help}")
    if diagnostic.fix:
        details.append(f"fix: {diagnostic.fix.title} (scopeguard check --fix)")
    return MarginNote(
        diagnostic.location,
        diagnostic.severity,
        f"{diagnostic.severity} {diagnostic.code}",
        printable(diagnostic.message),
        tuple(map(printable, details)),
    )


def caveat_of(translation: Translation) -> str:
    """Why the module as a whole will not be rewritten, if it will not."""
    if translation.declined:
        return f"left as written, because {translation.declined}"
    if errors := translation.errors:
        return f"not imported or rewritten while it has {counted(len(errors), 'compile error')}"
    return ""


def is_quiet(translation: Translation, notes: Sequence[MarginNote]) -> bool:
    """Whether nothing changes and there is nothing to say."""
    return not (notes or translation.declined or translation.changed)


def tally(notes: Iterable[MarginNote]) -> dict[Level, tuple[int, str]]:
    """For each level that occurs, how often, as a number and in words."""
    counts = Counter(note.level for note in notes)
    words: dict[Level, str] = {
        "lowered": f"{counted(counts['lowered'], 'site')} lowered",
        "unlowered": f"{counts['unlowered']:,} left as written",
        "settled": f"{counts['settled']:,} best as written",
        "marked": f"{counted(counts['marked'], 'line')} marked",
        "warning": counted(counts["warning"], "warning"),
        "error": counted(counts["error"], "error"),
    }
    return {level: (counts[level], words[level]) for level in words if counts[level]}


def summary(notes: Iterable[MarginNote]) -> str:
    return ", ".join(words for _, words in tally(notes).values()) or "nothing to rewrite"
