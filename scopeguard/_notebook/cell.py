"""A cell as a module that the compiler can take, and the compiler's tree as the cell again."""

import ast
import io
import tokenize
from collections.abc import Iterator, Mapping
from typing import Any

from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.syntax.source import Source
from scopeguard._notebook.earlier import declarations

REGION_MARK = "# %%region"  # what the first line of such a cell is turned into

_REGION_IMPORT = "from scopeguard import region as _sg_region"
_SHOWN = "_sg_shown"


class CellModule:
    """`source` is one line of declarations, and then the cell's lines.

    The body of a `%%region` cell is put in a `with` block, whose header takes the magic's line.
    """

    def __init__(self, module: Module, namespace: Mapping[str, object]) -> None:
        text, tree = module.source.text, module.tree
        self._lines = list(module.source.lines)
        self._insertions: dict[int, list[tuple[int, int]]] = {}  # by line: a column and a length
        self._shows_value = False
        declared = declarations(module, namespace)
        self._declared = {ast.dump(each) for each in ast.parse("\n".join(declared)).body}
        self.is_region = self._lines[0] == REGION_MARK and bool(tree.body)
        if self.is_region:
            self._put_in_region(text, tree.body[-1])
            declared.append(_REGION_IMPORT)
        first = "; ".join(declared) + "  # from earlier cells" if declared else ""
        self.source = Source("\n".join([first, *self._lines]), "cell")

    def _put_in_region(self, text: str, last: ast.stmt) -> None:
        if isinstance(last, ast.Expr):  # IPython shows its value only if it ends the cell
            self._shows_value = True
            self._insert(last.lineno, last.col_offset, f"{_SHOWN} = ")
        for line in _statement_lines(text):
            self._insert(line, 0, " ")
        self._lines[0] = "with _sg_region():"

    def _insert(self, line: int, column: int, added: str) -> None:
        """Columns count bytes, as in a tree."""
        data = self._lines[line - 1].encode()
        self._lines[line - 1] = data[:column].decode() + added + data[column:].decode()
        self._insertions.setdefault(line, []).insert(0, (column, len(added)))

    def as_cell(self, tree: ast.Module) -> ast.Module:
        """The module's rewritten tree without the declarations, at the cell's lines and columns."""
        tree.body = [
            each for each in tree.body if each.lineno != 1 or ast.dump(each) not in self._declared
        ]
        placed: set[Any] = {node for node in ast.walk(tree) if getattr(node, "lineno", 0) > 0}
        for node in placed:  # code that is hidden from tracers has no line, and keeps none
            start = self._place_in_cell(node.lineno, node.col_offset)
            end = max(start, self._place_in_cell(node.end_lineno, node.end_col_offset))
            (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset) = start, end
        if self._shows_value:
            tree.body += ast.parse(f"__import__('builtins').locals().pop({_SHOWN!r})").body
        return tree

    def _place_in_cell(self, line: int, column: int) -> tuple[int, int]:
        for start, length in self._insertions.get(line - 1, ()):
            column = column if column <= start else max(start, column - length)
        return (line - 1, column) if line > 1 else (1, 0)


def _statement_lines(text: str) -> Iterator[int]:
    """The lines on which a statement begins. Indenting another could change a string."""
    begins = True
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type == tokenize.NEWLINE:
            begins = True
        elif begins and token.type != tokenize.COMMENT and token.string.strip():
            begins = False
            yield token.start[0]
