"""A saved Jupyter notebook as one module: its code cells in order, less IPython's own syntax."""

import json
import re
import textwrap
import warnings
from bisect import bisect_right
from os import PathLike, fspath
from typing import Any

from scopeguard._compiler.syntax.source import LINE_END, Source, SourceError

SUFFIX = ".ipynb"

_PROSE = ("markdown", "raw")
# The cell magics whose body is Python that runs among the notebook's own variables.
_PYTHON_MAGICS = {"capture", "debug", "prun", "region", "scopeguard", "time", "timeit"}
_CELL_MAGIC = re.compile(r"\s*%%(\w*)")
_TIMED = re.compile(r"(\s*)%time(?= +[^-\s])")
_ESCAPED = re.compile(r"(\s*)(?:[%!?/,;]|[\w.*%\[\]-]+\?\??\s*$)")
_CAPTURED = re.compile(r"([^=]+=)\s*[%!]")  # `files = !ls`
_PROMPT = re.compile(r"^(?:>>>|\.\.\.|In \[\d+\]:| *\.{3,}:)(?: |$)")
_WITHOUT_PERCENT = re.compile(  # IPython accepts these with no `%`, in a cell of one line
    r"\s*(cat|cd|conda|cp|env|less|ll|load|load_ext|ls|mamba|man|matplotlib|mkdir|more|mv|pip"
    r"|reset|rm|rmdir|run|store|time|timeit|uv|who|whos)\s"
)


class Notebook(Source):
    """`text` has a line for each line of a code cell, and `saved_text` has them as written."""

    def __init__(self, cells: dict[int, str], path: str) -> None:
        """`cells` are the code cells, by their place among all cells, counted from 1."""
        self._numbers = list(cells)
        self._first_lines: list[int] = []
        self.faults: list[SourceError] = []  # one for each cell that is left out as not Python
        saved: list[str] = []
        python: list[str] = []
        for cell in cells.values():
            self._first_lines.append(len(saved) + 1)
            lines = _without_margin(LINE_END.split(cell))
            try:
                python += _as_python(lines)
            except SourceError as error:
                line = len(saved) + min(max(error.line, 1), len(lines))
                self.faults.append(SourceError(path, error.cause, line, error.column, error.kind))
                python += [""] * len(lines)
            saved += lines
        super().__init__("\n".join(python) + "\n", path)
        self.saved_text = "\n".join(saved) + "\n"

    def cell_and_line(self, line: int) -> tuple[int, int]:
        index = bisect_right(self._first_lines, line) - 1
        return self._numbers[index], line - self._first_lines[index] + 1


def read_notebook(file: str | PathLike[str]) -> Notebook | None:
    """None for a notebook in another language. Raises `SourceError` for a file that is none."""
    path = fspath(file)
    try:
        with open(path, "rb") as stream:
            document = json.load(stream)
    except OSError as error:
        raise _unreadable(path, error.strerror) from error
    except (ValueError, RecursionError) as error:
        raise _unreadable(path, f"a notebook is JSON, and this is not: {error}") from error
    try:
        return Notebook(_code_cells(document), path) if _is_python(document) else None
    except (KeyError, TypeError, AttributeError) as error:
        raise _unreadable(path, "it is not a notebook of format 4, as Jupyter saves") from error


def _unreadable(path: str, cause: object) -> SourceError:
    return SourceError(path, f"cannot read: {cause}")


def _is_python(document: Any) -> bool:
    metadata = document.get("metadata", {})
    language = metadata.get("kernelspec", {}).get("language")
    language = language or metadata.get("language_info", {}).get("name") or "python"
    return bool(language.lower().startswith("python"))


def _code_cells(document: Any) -> dict[int, str]:
    """A cell of an unknown type counts as code, so that none is passed over in silence."""
    return {
        place: "".join(cell["source"])
        for place, cell in enumerate(document["cells"], 1)
        if cell["cell_type"] == "code" or (cell["cell_type"] not in _PROSE and "source" in cell)
    }


def _without_margin(lines: list[str]) -> list[str]:
    """IPython takes a cell that is indented, or pasted with its prompts."""
    first = next((line for line in lines if line.strip()), "")
    if first.lstrip() != first:
        lines = textwrap.dedent("\n".join(lines)).split("\n")
    if first.lstrip().startswith((">>>", "In [")):
        lines = [_PROMPT.sub("", line) for line in lines]
    return lines


def _as_python(saved: list[str]) -> list[str]:
    """A line is taken for IPython's only where Python rejects it, so never within a string."""
    lines = saved.copy()
    filled = [index for index, line in enumerate(lines) if line.strip()]
    while filled and (magic := _CELL_MAGIC.match(lines[filled[0]])):
        if magic[1] not in _PYTHON_MAGICS:
            return [""] * len(lines)
        lines[filled.pop(0)] = ""
    if filled and lines[filled[0]][0].isspace():  # under a magic
        lines = textwrap.dedent("\n".join(lines)).split("\n")
    while error := _syntax_error(lines):
        if len(filled) == 1 and _WITHOUT_PERCENT.match(lines[filled[0]]):
            return [""] * len(lines)
        if not (0 < error.line <= len(lines) and _mask(lines, error.line - 1, saved)):
            raise error
    return lines


def _syntax_error(lines: list[str]) -> SourceError | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            Source("\n".join(lines) + "\n").parse()
    except SourceError as error:
        return error
    return None


def _mask(lines: list[str], index: int, saved: list[str]) -> bool:
    """Puts Python in place of a magic or a shell command, if the line is one."""
    while index and lines[index - 1].endswith("\\"):
        index -= 1
    line = lines[index]
    if timed := _TIMED.match(line):
        lines[index] = f"{timed[1]}if 1:{line[timed.end() :]}"  # of one length, so columns stay
        return True
    if captured := _CAPTURED.match(line):
        lines[index] = f"{captured[1]} get_ipython()"
    elif (escaped := _ESCAPED.match(line)) or (escaped := _was_timed(line, saved[index])):
        lines[index] = f"{escaped[1]}pass"
    else:
        return False
    while saved[index].endswith("\\") and index + 1 < len(lines):
        index += 1
        lines[index] = ""
    return True


def _was_timed(line: str, saved: str) -> re.Match[str] | None:
    """For `%time for ...` and the like, which cannot stand after `if 1:`."""
    return re.match(r"(\s*)if 1:", line) if _TIMED.match(saved) else None
