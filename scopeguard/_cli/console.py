"""Exit statuses and error lines, alike for every command."""

import sys

from scopeguard._terminal import printable

CLEAN = 0
FINDINGS = 1
COULD_NOT_RUN = 2


def complain(problem: object) -> None:
    print(f"scopeguard: {printable(str(problem))}", file=sys.stderr)
