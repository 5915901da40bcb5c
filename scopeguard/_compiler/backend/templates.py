"""Turns the text of a pass's `Code` into libcst nodes. Each text is parsed once."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import libcst as cst

from scopeguard._compiler.backend.code import Code, Slot

# Comments and blank lines stand among the statements, so that edits can go around them.
Line = cst.BaseStatement | cst.EmptyLine
# Nothing inside these is a hole or a mask, so a visit need not enter them.
LEAVES = (
    cst.BaseParenthesizableWhitespace,
    cst.TrailingWhitespace,
    cst.EmptyLine,
    cst.Comma,
    cst.Dot,
    cst.Name,
    cst.SimpleString,
)


class PlainTransformer(cst.CSTTransformer):
    """Without the look-up of a method for each field, which is most of a visit's time."""

    def on_visit_attribute(self, node: cst.CSTNode, attribute: str) -> None:
        pass

    def on_leave_attribute(self, original_node: cst.CSTNode, attribute: str) -> None:
        pass


class Filler(PlainTransformer):
    def __init__(
        self,
        code: Code,
        lines: Callable[[Slot], Sequence[Line]],
        expression: Callable[[Slot, cst.Name], cst.BaseExpression],
    ) -> None:
        self._slots = code.slots
        self._lines = lines
        self._expression = expression
        self._template, self._holders = _parse(code.text, tuple(code.slots))

    def fill(self) -> list[tuple[Line, bool]]:
        """Each line, and whether it is new: that is, the template's own and not a hole's."""
        filled: list[tuple[Line, bool]] = []
        for statement in self._template.body:
            result: Any = statement.visit(self)
            if isinstance(result, cst.FlattenSentinel):
                filled += ((line, False) for line in result)
            else:
                # A copy where it has no hole, since the parsed template serves other sites too.
                filled.append((result.with_changes() if result is statement else result, True))
        return filled

    def on_visit(self, node: cst.CSTNode) -> bool:
        return node in self._holders and not self._slot_of_line(node)

    def on_leave(self, original_node: cst.CSTNode, updated_node: Any) -> Any:
        if original_node not in self._holders:
            return updated_node
        if isinstance(original_node, cst.Name):
            return self._expression(self._slots[original_node.value], original_node)
        if slot := self._slot_of_line(original_node):
            return cst.FlattenSentinel(self._lines(slot))
        return updated_node

    def _slot_of_line(self, node: cst.CSTNode) -> Slot | None:
        match node:
            case cst.SimpleStatementLine(body=[cst.Expr(value=cst.Name(value=name, lpar=[]))]):
                return self._slots.get(name)
        return None


@lru_cache(maxsize=512)
def _parse(text: str, holes: tuple[str, ...]) -> tuple[cst.Module, set[cst.CSTNode]]:
    """The template, and its nodes that are or hold a hole."""
    template = cst.parse_module(text + "\n")
    return template, _holders(template, holes)


def _holders(node: cst.CSTNode, holes: tuple[str, ...]) -> set[cst.CSTNode]:
    if isinstance(node, LEAVES):
        return {node} if isinstance(node, cst.Name) and node.value in holes else set()
    found = {holder for child in node.children for holder in _holders(child, holes)}
    return found and found | {node}
