"""Exit statuses, error lines and progress, alike for every command."""

import sys
from collections.abc import Iterator, Sequence
from typing import TypeVar

from scopeguard._terminal import printable

T = TypeVar("T")

CLEAN = 0
FINDINGS = 1
COULD_NOT_RUN = 2

_LARGE_TREE = 100


def complain(problem: object) -> None:
    print(f"scopeguard: {printable(str(problem))}", file=sys.stderr)


def with_progress(files: Sequence[T]) -> Iterator[T]:
    """On a large tree, a bar on a terminal and a line for each tenth in a log."""
    if len(files) < _LARGE_TREE:
        yield from files
    elif sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        console = Console(stderr=True)
        with Progress(console=console, transient=True, redirect_stdout=False) as progress:
            yield from progress.track(files, description=f"{len(files)} files")
    else:
        for done, file in enumerate(files):
            if done and not done % (len(files) // 10):
                print(f"{done}/{len(files)} files", file=sys.stderr)
            yield file
