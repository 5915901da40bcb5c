"""What one lowering means to do to a module: its edits and its decisions."""

import ast
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from scopeguard._compiler.analysis.blocks import MAX_BLOCKS, blocks_around, blocks_inside
from scopeguard._compiler.backend.layout import Layout
from scopeguard._compiler.backend.names import Names
from scopeguard._compiler.backend.pieces import Break, Code, Copy, Edit, Piece, leaves
from scopeguard._compiler.backend.templates import Hole, fill
from scopeguard._compiler.reports import Decision, SiteKind
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.syntax.source import Span
from scopeguard._compiler.syntax.statements import DEFINITIONS
from scopeguard._settings import Settings

AS_WRITTEN = "left as written"


class Wrap(NamedTuple):
    node: ast.expr
    function: str
    leading: tuple[str | ast.Name, ...]


class Plan:
    def __init__(self, module: Module, settings: Settings, *, watch: bool) -> None:
        self.module = module
        self.settings = settings
        self.watch = watch  # every loop, not only those under `@guarded`
        self.layout = Layout(module)
        self.names = Names(module)
        self.edits: list[Edit] = []
        self.wraps: list[Wrap] = []
        self.decisions: list[Decision] = []
        self._added_blocks: dict[ast.AST, int] = {}

    def code(self, template: str, at: ast.AST | Span, /, **holes: Hole) -> Code:
        """Fill a template, whose levels are four spaces each. `{rt}` is the runtime module.

        Its new text belongs to `at`: all of an expression, or the first line of anything else.

        A hole takes a string, other `Code`, a span, a list of neighbouring statements, or an
        expression. That gets parentheses where a value or an argument needs them; write
        `{x:operand}` before a dot or an operator, and `{x:bare}` for a target or a subscript.
        A line that holds only empty holes is left out.
        """
        holes["rt"] = self.names.runtime
        return fill(template, self._anchor(at), holes, self.module.source, self.layout)

    def join(self, separator: str, codes: Iterable[Code], at: ast.AST | Span) -> Code:
        """Pieces of code in a row, or one to a line where `separator` is a newline."""
        between: Piece = Break(0) if separator == "\n" else separator
        parts = [part for code in codes if code.parts for part in (between, code)]
        return Code(tuple(parts[1:]), self._anchor(at))

    def _anchor(self, at: ast.AST | Span) -> Span:
        if isinstance(at, Span):
            return at
        if isinstance(at, ast.expr):
            return self.module.source.span(at)
        return self.layout.first_line(at)

    def replace(self, statements: ast.stmt | Sequence[ast.stmt], code: Code) -> None:
        """Replace one statement, or neighbouring ones. Comments that `code` omits are kept."""
        replaced = (statements,) if isinstance(statements, ast.stmt) else tuple(statements)
        start, end = self.layout.extent(replaced)
        # A copied suite brings its comments. Those above stay put; those below move with it.
        copies = (leaf.span for leaf in leaves(code) if isinstance(leaf, Copy))
        end = max([end, *(span.end for span in copies if span.start < end)])
        self.edits.append(Edit(Span(start, end), _from(start, code), replaced))

    def replace_expression(self, node: ast.expr, code: Code) -> None:
        """Replace an expression with one that binds at least as tightly."""
        source = self.module.source
        start, end = span = source.span(node)
        parent = self.module.parent(node)
        if isinstance(node, ast.GeneratorExp) and isinstance(parent, ast.Call):
            if source.span(parent).end == end:  # it shares the call's parentheses
                code = code._replace(parts=("(", code, ")"))
        elif source.text[start - 1 : start].isidentifier():  # as in `in[1, 2]`
            code = code._replace(parts=(" ", code))
        if source.text[end : end + 1].isidentifier():
            code = code._replace(parts=(code, " "))
        self.edits.append(Edit(span, code))

    def wrap(self, node: ast.expr, function: str, *leading: str | ast.Name) -> None:
        """Pass an expression to a function of the runtime, after any strings and variables."""
        self.wraps.append(Wrap(node, function, leading))

    def replace_span(self, span: Span, code: Code) -> None:
        self.edits.append(Edit(span, code))

    def fresh(self, hint: str, near: ast.AST) -> str:
        """A new name, `_sg_HINT`, for the scope around `near`, or inside it if it is a `def`."""
        return self.names.fresh(hint, near)

    def claim(self, statement: ast.stmt, *, blocks: int, temporaries: bool = True) -> str | None:
        """Make room for a rewrite, or say why there is none. Claim outer sites first.

        `blocks` is how many more the deepest code in `statement` will be inside. For a `def`,
        both the blocks and the temporaries go into its body.
        """
        if temporaries and (reason := self.names.why_no_temporaries(statement)):
            return reason
        added = self._added_blocks
        depth = added.get(statement, 0) + blocks + blocks_inside(statement)
        if not isinstance(statement, DEFINITIONS):
            depth += blocks_around(self.module, statement, added)
        if blocks > 0 and depth > MAX_BLOCKS:
            return "the rewrite would pass CPython's limit of about 20 nested blocks"
        added[statement] = added.get(statement, 0) + blocks
        return None

    def decide(
        self,
        kind: SiteKind,
        site: ast.AST,
        outcome: str,
        reason: str,
        *,
        lowered: bool = True,
        advice: str = "",
        cause: ast.AST | None = None,
    ) -> None:
        module = self.module
        blamed = module.location(cause) if cause else None
        where = module.location(self._anchor(site))
        self.decisions.append(
            Decision(kind, where, lowered, outcome, reason, advice, blamed, module.in_loop(site))
        )

    def decline(self, kind: SiteKind, site: ast.AST, reason: str, advice: str = "") -> None:
        self.decide(kind, site, AS_WRITTEN, reason, lowered=False, advice=advice)


def _from(start: int, code: Code) -> Code:
    """The code, with any copy that straddles `start` cut to begin there."""
    parts = list(code.parts)
    for index, part in enumerate(parts):
        if isinstance(part, Code):
            parts[index] = _from(start, part)
        elif isinstance(part, Copy) and part.span.start < start < part.span.end:
            parts[index] = part._replace(span=Span(start, part.span.end))
    return code._replace(parts=tuple(parts))
