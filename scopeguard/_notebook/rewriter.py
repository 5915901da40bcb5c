"""The transformer that IPython calls with each cell's text, and then with its tree."""

import ast
import sys
import warnings
from collections import deque
from typing import Any

from IPython.core.error import InputRejected

from scopeguard._compiler.excerpt import excerpt
from scopeguard._compiler.pipeline import Translation
from scopeguard._compiler.reports import Diagnostic
from scopeguard._compiler.session import Session
from scopeguard._compiler.syntax.source import Source, SourceError
from scopeguard._notebook.cell import CellModule
from scopeguard._settings import Settings
from scopeguard._terminal import printable


class CellScopeError(InputRejected):  # type: ignore[misc, unused-ignore]
    """IPython removes a transformer that raises anything but `InputRejected`."""

    def _render_traceback_(self) -> list[str]:
        return [f"ScopeError: {self}"]  # the frames are all ours and IPython's


class CellRewriter:
    def __init__(self, shell: Any, settings: Settings) -> None:
        self.shell = shell
        self._session = Session(settings)
        self._texts: deque[str] = deque(maxlen=2)  # `%timeit` reads two before it parses either

    def __call__(self, lines: list[str]) -> list[str]:
        """A tree alone is not enough to rewrite, so its text is noted on the way."""
        self._texts.appendleft("".join(lines))
        return lines

    def visit(self, tree: ast.Module) -> ast.Module:
        try:
            return self._rewritten(tree)
        except CellScopeError:
            raise
        except Exception as error:
            _warn(f"left this cell as written, because the compiler failed: {error!r}")
            return tree

    def translate(self, text: str) -> tuple[CellModule, Translation]:
        """Raises `SourceError` where the text is not Python."""
        with self._session.module(Source(text, "cell")) as module:
            cell = CellModule(module, self.shell.user_ns)
            return cell, self._session.translate(cell.source)

    def _rewritten(self, tree: ast.Module) -> ast.Module:
        text = next((text for text in self._texts if _is_text_of(tree, text)), None)
        if text is None:
            if any(isinstance(node, ast.Name) for node in ast.walk(tree)):  # not `%timeit`'s `pass`
                _warn("left this cell as written, because another extension changed it first")
            return tree
        cell, translation = self.translate(text)
        if translation.declined:
            _warn(f"left this cell as written, because {translation.declined}")
        if errors := translation.errors:
            raise CellScopeError("\n".join(_report(each, cell) for each in errors))
        for diagnostic in translation.diagnostics:
            if diagnostic.severity == "warning":
                _warn(f"warning: {_report(diagnostic, cell)}")
        return cell.as_cell(translation.tree()) if translation.changed or cell.is_region else tree


def _is_text_of(tree: ast.Module, text: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            parsed = Source(text).parse()
    except SourceError:
        return False
    return ast.dump(parsed, include_attributes=True) == ast.dump(tree, include_attributes=True)


def _report(diagnostic: Diagnostic, cell: CellModule) -> str:
    # `check --fix` cannot change a cell, and line 1 is not the user's.
    labels = tuple(label for label in diagnostic.labels if label.location.line > 1)
    shown = diagnostic._replace(labels=labels, fix=None)
    lines = excerpt(shown, cell.source.text, lambda line: (0, line - 1))
    return f"{diagnostic.code} {printable(diagnostic.message)}\n{lines}"


def _warn(message: str) -> None:
    print(f"scopeguard: {message}", file=sys.stderr)
