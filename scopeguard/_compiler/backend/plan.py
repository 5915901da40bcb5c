"""What the passes mean to do to a module: their edits, and their decisions.

Every pass reads the user's own module and adds to the one plan, which `transform` then carries out
on one libcst tree. Edits nest as the code does. Of two for the same code, the earlier goes outside.
"""

import ast
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from scopeguard._compiler.analysis.blocks import MAX_BLOCKS, NO_ROOM, blocks_around, blocks_inside
from scopeguard._compiler.backend.code import Code, Hole, format_code
from scopeguard._compiler.backend.names import Names
from scopeguard._compiler.backend.source_map import Cleanup
from scopeguard._compiler.reports import Decision, SiteKind
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.syntax.source import TextSpan
from scopeguard._settings import Settings

AS_WRITTEN = "left as written"


class LayoutError(Exception):
    """libcst cannot reproduce the module's layout. The message says why."""


class PlanError(Exception):
    """The passes' edits do not fit together, which is a fault of the compiler's."""


class Edit(NamedTuple):
    statements: Sequence[ast.stmt]  # neighbours
    code: Code
    encloses: bool = False  # see `Plan.enclose`


class Wrap(NamedTuple):
    node: ast.expr
    function: str
    leading: tuple[str | ast.Name, ...]


class Plan:
    def __init__(
        self, module: Module, settings: Settings, *, watch: bool = False, region: bool = False
    ) -> None:
        self.module = module
        self.settings = settings
        self.watch = watch  # every loop, not only those under `@guarded`
        self.region = region  # functions are regions without a marker
        self.names = Names(module)
        self.decisions: list[Decision] = []

        self.edits: list[Edit] = []
        self.insertions: defaultdict[ast.stmt, list[Code]] = defaultdict(list)
        self.expression_edits: defaultdict[ast.expr, list[Code]] = defaultdict(list)
        self.wraps: list[Wrap] = []
        self.removals: defaultdict[ast.stmt, list[ast.expr | ast.alias]] = defaultdict(list)
        self.dropped: set[ast.stmt] = set()

        self.uses_runtime = False
        self.consumed: set[ast.AST] = set()  # the parts of markers that the output no longer has
        self.never_wrapped: set[ast.expr] = set()  # an edit has given these another meaning
        self._added_blocks: Counter[ast.stmt] = Counter()

    @property
    def only_wraps(self) -> bool:
        return not (self.edits or self.insertions or self.expression_edits or self.removals)

    def code(
        self, template: str, at: ast.AST, /, *, cleanup: Cleanup | None = None, **holes: Hole
    ) -> Code:
        """Fill a template: statements or one expression. `{rt}` is the runtime module.

        Its new text belongs to `at`: all of an expression, or the first line of anything else.
        `cleanup` marks its `try` or `with` as one that the hook hides from tracers.

        A hole takes a string, which is pasted in, or other `Code`, or an expression. That gets the
        parentheses that a value needs; write `{x:operand}` before a dot or an operator,
        `{x:argument}` inside a call, and `{x:bare}` for a target. On a line of its own, a hole also
        takes a list of `Code` or of neighbouring statements. A line left empty is left out.
        """
        self.uses_runtime |= "{rt}" in template
        holes["rt"] = self.names.runtime
        return format_code(template, holes, self._anchor(at), cleanup)

    def _anchor(self, at: ast.AST) -> TextSpan:
        source = self.module.source
        start, end = span = source.span(at)
        if isinstance(at, ast.expr):
            return span
        return TextSpan(start, min(end, source.line_end(source.line_at(start))))

    def replace(self, statements: ast.stmt | Sequence[ast.stmt], code: Code) -> None:
        """Replace one statement, or neighbouring ones. The comments above them stay above.

        `code` holds those statements. For a `with`, it may hold the body alone.
        """
        run = [statements] if isinstance(statements, ast.stmt) else statements
        self.edits.append(Edit(run, code))

    def enclose(self, body: Sequence[ast.stmt], code: Code) -> None:
        """`replace` for a function's body: outside every other edit, and around its comments."""
        self.edits.append(Edit(body, code, encloses=True))

    def insert_before(self, statement: ast.stmt, code: Code) -> None:
        """Insert above a statement, its comments and its edits. Empty code is a blank line."""
        self.insertions[statement].append(code)

    def replace_expression(self, node: ast.expr, code: Code) -> None:
        """Replace an expression with one that binds at least as tightly."""
        if not any(code.originals()):
            self.consume(node)
        self.expression_edits[node].append(code)

    def wrap(self, node: ast.expr, function: str, *leading: str | ast.Name) -> None:
        """Pass an expression, edits and all, to a function of the runtime after `leading`."""
        if node not in self.never_wrapped:
            self.uses_runtime = True
            self.wraps.append(Wrap(node, function, leading))

    def remove(self, statement: ast.stmt, part: ast.expr | ast.alias) -> None:
        """Take a decorator from a definition, or a name from an import. Its comments stay."""
        self.consume(part)
        self.removals[statement].append(part)

    def drop(self, statement: ast.stmt) -> None:
        """Where an edit places this simple statement, only the comments around it are written."""
        self.dropped.add(statement)

    def consume(self, marker: ast.AST) -> None:
        """Note that the output no longer has this code, so that it may not need its import."""
        self.consumed.update(ast.walk(marker))

    def fresh(self, hint: str, near: ast.AST, *, holds_value: bool = False) -> str:
        """A new name, `_sg_HINT`, for the scope around `near`, or inside it if it is a `def`.

        `holds_value` says that it may keep the user's arrays alive, so a region releases it.
        """
        return self.names.fresh(hint, near, holds_value=holds_value)

    def claim(self, statement: ast.stmt, *, blocks: int) -> str | None:
        """Make room for a rewrite, or say why there is none.

        `blocks` is how many more the deepest code in `statement` will be inside. For a `def`,
        both the blocks and the temporaries go into its body.
        """
        if reason := self.names.why_no_temporaries(statement):
            return reason
        added = self._added_blocks
        deepest = blocks_around(self.module, statement, added) + blocks_inside(statement, added)
        if blocks and deepest + blocks > MAX_BLOCKS:
            return NO_ROOM
        added[statement] += blocks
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
        is_settled: bool = False,
    ) -> None:
        module = self.module
        blamed = module.location(cause) if cause else None
        where, in_loop = module.location(self._anchor(site)), module.in_loop(site)
        self.decisions.append(
            Decision(kind, where, lowered, outcome, reason, advice, blamed, in_loop, is_settled)
        )

    def decline(self, kind: SiteKind, site: ast.AST, reason: str, advice: str = "") -> None:
        self.decide(kind, site, AS_WRITTEN, reason, lowered=False, advice=advice)
