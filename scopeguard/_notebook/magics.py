"""`%%region` and `%%scopeguard diff`."""

import sys
from collections.abc import Callable
from typing import Any

from IPython.core.error import UsageError

from scopeguard._cli.viewer.comparison import compare_code
from scopeguard._cli.viewer.notes import is_quiet
from scopeguard._cli.viewer.terminal import draw_unified, open_console
from scopeguard._compiler.syntax.source import SourceError
from scopeguard._notebook.cell import REGION_MARK
from scopeguard._notebook.rewriter import CellRewriter

CellMagic = Callable[[str, str], None]

_WIDTH = 100


def spell_out_region(lines: list[str]) -> list[str]:
    """Keeps a `%%region` cell an ordinary one. A true magic could not await, or keep its lines."""
    if lines and lines[0].strip() == "%%region":
        return [f"{REGION_MARK}\n", *lines[1:]]
    return lines


def region(shell: Any) -> CellMagic:
    def magic(line: str, cell: str) -> None:
        """Run the cell as a region, as if it were inside `with scopeguard.region():`."""
        if line.strip():
            raise UsageError("%%region takes no arguments")
        shell.run_cell(f"%%region\n{cell}").raise_error()  # only `run_cell_magic` comes here

    return magic


def scopeguard(rewriter: CellRewriter) -> CellMagic:
    def magic(line: str, cell: str) -> None:
        """`%%scopeguard diff` shows how the cell would be rewritten and why, and runs nothing."""
        if line.split() != ["diff"]:
            raise UsageError("write `%%scopeguard diff` above the code whose rewrite you want")
        try:
            _, translation = rewriter.translate(rewriter.shell.transform_cell(cell))
        except SourceError as error:
            raise UsageError(f"line {error.line + 1}: {error.cause}") from None
        comparison = compare_code(translation)
        if is_quiet(translation, comparison.notes):
            print("There is nothing to rewrite in this cell.")
        else:
            draw_unified(open_console("always", _WIDTH), comparison, context=sys.maxsize)

    return magic
