"""Runs a function's statements over loans, along every path, in the order that they are written."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from scopeguard._compiler.checks.borrows import library, stores
from scopeguard._compiler.checks.borrows.arguments import defaults_of
from scopeguard._compiler.checks.borrows.conditions import (
    assume,
    is_about_loans,
    known_truth,
    remember,
)
from scopeguard._compiler.checks.borrows.expressions import bind, combine, evaluate
from scopeguard._compiler.checks.borrows.frame import Frame, Work
from scopeguard._compiler.checks.borrows.loans import ITEM, Value, bare, inside, join
from scopeguard._compiler.checks.borrows.managers import enter, opened_for_block
from scopeguard._compiler.checks.borrows.names import targets_of
from scopeguard._compiler.checks.borrows.operations import as_function, elements
from scopeguard._compiler.checks.borrows.project_calls import closure
from scopeguard._compiler.checks.borrows.variables import Changes
from scopeguard._compiler.semantic.bindings import import_binding
from scopeguard._compiler.syntax.statements import FUNCTIONS, LOOPS, TRIES, WITHS

Loop = ast.For | ast.AsyncFor | ast.While


@dataclass
class _LoopExits:
    start: int  # marks in the log of the variables
    round_start: int = 0
    breaks: list[Changes] = field(default_factory=list)
    continues: list[Changes] = field(default_factory=list)


class Flow:
    """Each method runs one kind of statement, and says whether the next one can be reached."""

    def __init__(self, frame: Frame, plain: bool = True) -> None:
        self.frame = frame
        self.variables = frame.variables
        self._plain = plain  # whether plain `with` is followed
        self._loops: list[_LoopExits] = []
        self._first_round = False
        self._jumps = 0

    def run(self) -> None:
        node = self.frame.function.node
        if isinstance(node, ast.Lambda):
            self.frame.returned = evaluate(self.frame, node.body)
        else:
            self.block(getattr(node, "body", []))

    def block(self, body: list[ast.stmt]) -> bool:
        for statement in body:
            run = _STATEMENTS.get(type(statement))
            if run and run(self, statement) is False:
                return False
        return True

    def _meet(self, paths: list[tuple[Changes, bool]]) -> bool:
        """Join some paths. If none gets through, handlers and `finally` still see their state."""
        through = [changes for changes, reached in paths if reached]
        self.variables.merge(through or [changes for changes, _ in paths])
        return bool(through)

    # Simple statements

    def _expression(self, statement: ast.Expr) -> bool:
        value = statement.value
        evaluate(self.frame, value)
        if not isinstance(value, ast.Call) or not self.variables.values:
            return True
        exits = self.frame.namespace.qualified(value.func) in library.NEVER_RETURN
        return not exits or self._leave()

    def _assign(self, statement: ast.Assign | ast.AnnAssign) -> None:
        if statement.value is not None:
            value = evaluate(self.frame, statement.value)
            for target in targets_of(statement):
                opened = opened_for_block(self.frame, target, statement.value, self._plain)
                bind(self.frame, target, join(value, opened), statement)

    def _update(self, statement: ast.AugAssign) -> None:
        frame, target = self.frame, statement.target
        held, value = evaluate(frame, target), evaluate(frame, statement.value)
        if not (held or value):
            return
        result = combine(frame, target, held, statement.op, value, statement)
        if isinstance(statement.op, ast.Add) and not bare(held):
            lazy = tuple(loan for loan in bare(value) if loan.kind.needs is not None)
            result = join(result, inside(elements(frame, lazy, statement), ITEM))
        if added := tuple(loan for loan in result if loan.path):
            stores.keep(frame, ast.copy_location(_loaded(target), target), added, statement)

    def _delete(self, statement: ast.Delete) -> None:
        for target in statement.targets:
            bind(self.frame, target, (), statement)

    def _import(self, statement: ast.Import | ast.ImportFrom) -> None:
        for alias in statement.names:
            self.variables.set(import_binding(statement, alias)[0], ())

    def _define(self, statement: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        if not self.variables.values:
            return
        frame = self.frame
        function = frame.namespace.inner(statement)
        held: Value = ()
        for name, default in defaults_of(statement.args).items():
            for loan in evaluate(frame, default):
                effect = frame.effects.of(function, name, loan.shape)
                held = join(held, as_function(effect, loan, default))
        if len(frame.namespace.scope.lookup(statement.name)) > 1:
            held = join(held, closure(frame, function, statement))  # its name will not lead here
        self.variables.set(statement.name, held)
        if not function.decorators.isdisjoint(library.REGISTRARS):
            needed = bare(join(held, closure(frame, function, statement)))
            frame.start(Work(needed, statement.decorator_list[0], "callback"), statement)

    def _class(self, statement: ast.ClassDef) -> None:
        self.variables.set(statement.name, ())

    def _assert(self, statement: ast.Assert) -> bool:
        evaluate(self.frame, statement.test)
        assume(self.frame, statement.test, True, else_raises=True)
        return known_truth(self.frame, statement.test) is not False or self._leave()

    # Jumps

    def _return(self, statement: ast.Return) -> bool:
        frame, node = self.frame, statement.value
        if node is not None and (value := evaluate(frame, node)):
            frame.returned = join(frame.returned, value)
            if not (isinstance(node, ast.Name) and stores.is_reported_holder(frame, node.id)):
                frame.hand_out(value, node, "returned")
        return self._leave()

    def _raise(self, statement: ast.Raise) -> bool:
        evaluate(self.frame, statement.exc)
        return self._leave()

    def _break(self, statement: ast.Break) -> bool:
        if self._loops:
            self._loops[-1].breaks.append(self.variables.changes_since(self._loops[-1].start))
        return self._leave()

    def _continue(self, statement: ast.Continue) -> bool:
        if self._loops:
            loop = self._loops[-1]
            loop.continues.append(self.variables.changes_since(loop.round_start))
        return self._leave()

    def _leave(self) -> bool:
        self._jumps += 1
        return False

    # Compound statements

    def _if(self, statement: ast.If) -> bool:
        frame, variables = self.frame, self.variables
        start, conditions = variables.mark(), frame.conditions
        paths = []
        rest: list[ast.stmt] = [statement]
        while len(rest) == 1 and isinstance(branch := rest[0], ast.If):  # `elif`, without recursion
            evaluate(frame, branch.test)
            truth = known_truth(frame, branch.test)
            frame.conditions += truth is None and not is_about_loans(frame, branch.test)
            if truth is True:
                rest = branch.body
                continue
            if truth is None:
                mark = variables.mark()
                assume(frame, branch.test, True)
                reached = self.block(branch.body)
                paths.append((variables.changes_since(start), reached))
                variables.rewind(mark)
            assume(frame, branch.test, False, else_raises=isinstance(branch.body[-1], ast.Raise))
            rest = branch.orelse
        reached = self.block(rest)
        paths.append((variables.rewind(start), reached))
        frame.conditions = conditions
        before = {name: variables.get(name) for changes, _ in paths for name in changes}
        reached = self._meet(paths)
        if before and len(paths) == 2 and rest is statement.orelse:
            remember(frame, statement.test, [changes for changes, _ in paths], before)
        return reached

    def _match(self, statement: ast.Match) -> bool:
        frame, variables = self.frame, self.variables
        subject = evaluate(frame, statement.subject)
        paths = []
        frame.conditions += 1
        for case in statement.cases:
            mark = variables.mark()
            for pattern in ast.walk(case.pattern):
                if name := getattr(pattern, "name", None) or getattr(pattern, "rest", None):
                    variables.set(name, subject if pattern is case.pattern else ())
            evaluate(frame, case.guard)
            reached = self.block(case.body)
            paths.append((variables.rewind(mark), reached))
        frame.conditions -= 1
        last = statement.cases[-1]
        if last.guard or not isinstance(last.pattern, ast.MatchAs) or last.pattern.pattern:
            paths.append(({}, True))
        return self._meet(paths)

    def _loop(self, statement: Loop) -> bool:
        """Two rounds show what one iteration leaves for the next.

        Loops inside a first round take one round only, or the cost would double with each level.
        """
        variables = self.variables
        source = () if isinstance(statement, ast.While) else evaluate(self.frame, statement.iter)
        exits = _LoopExits(variables.mark())
        self._loops.append(exits)
        nested, self._first_round, writes = self._first_round, True, variables.writes
        self._round(statement, source, exits)
        self._first_round = nested
        if not nested and variables.writes != writes:
            self._round(statement, source, exits)
        self._loops.pop()
        endless = isinstance(statement, ast.While) and known_truth(self.frame, statement.test)
        reached = not endless and self.block(statement.orelse)
        paths = [(variables.rewind(exits.start), reached)]
        return self._meet(paths + [(changes, True) for changes in exits.breaks])

    def _round(self, statement: Loop, source: Value, exits: _LoopExits) -> None:
        frame, variables = self.frame, self.variables
        if isinstance(statement, ast.While):
            evaluate(frame, statement.test)
        exits.round_start, exits.continues = variables.mark(), [{}]
        if isinstance(statement, ast.While):
            assume(frame, statement.test, True)
        else:
            bind(frame, statement.target, elements(frame, source, statement.iter), statement.iter)
        reached = self.block(statement.body)
        changes = variables.rewind(exits.round_start)
        variables.merge([*exits.continues, changes] if reached else exits.continues)

    def _try(self, statement: ast.Try | ast.TryStar) -> bool:
        """A handler starts from the end of the body, where each of its scopes has ended."""
        variables = self.variables
        deliberate = bool(statement.handlers) and _fails((statement.orelse or statement.body)[-1])
        self.frame.expecting_failure += deliberate
        completed = self.block(statement.body)
        self.frame.expecting_failure -= deliberate
        mark = variables.mark()
        reached = completed and self.block(statement.orelse)
        paths = [(variables.rewind(mark), reached)]
        self.frame.conditions += 1
        for handler in statement.handlers:
            variables.set(handler.name or "", ())
            reached = self.block(handler.body)
            paths.append((variables.rewind(mark), reached))
        self.frame.conditions -= 1
        reached = self._meet(paths)
        return self.block(statement.finalbody) and reached

    def _with(self, statement: ast.With | ast.AsyncWith) -> bool:
        frame = self.frame
        entered = [enter(frame, statement, item, self._plain) for item in statement.items]
        deliberate = any(each.expects_failure for each in entered)
        jumps = self._jumps
        frame.expecting_failure += deliberate
        reached = self.block(statement.body)
        frame.expecting_failure -= deliberate
        for each in reversed(entered):
            frame.leave_manager(each.variable, each.resource, reached or self._jumps > jumps)
        return reached or any(each.swallows for each in entered)


def _fails(statement: ast.stmt) -> bool:
    """Whether a test fails on reaching this, so that the code before it is meant to raise."""
    match statement:
        case ast.Assert(ast.Constant(value)):
            return not value
        case ast.Expr(ast.Call(ast.Attribute(attr="fail"))):
            return True
        case ast.Raise(ast.Call(ast.Name("AssertionError")) | ast.Name("AssertionError")):
            return True
    return False


def _loaded(target: ast.expr) -> ast.expr:
    return ast.Name(target.id, ast.Load()) if isinstance(target, ast.Name) else target


_STATEMENTS: dict[type[ast.stmt], Callable[[Flow, Any], bool | None]] = {
    ast.Expr: Flow._expression,
    ast.AugAssign: Flow._update,
    ast.Delete: Flow._delete,
    ast.ClassDef: Flow._class,
    ast.Assert: Flow._assert,
    ast.Return: Flow._return,
    ast.Raise: Flow._raise,
    ast.Break: Flow._break,
    ast.Continue: Flow._continue,
    ast.If: Flow._if,
    ast.Match: Flow._match,
    **dict.fromkeys((ast.Assign, ast.AnnAssign), Flow._assign),
    **dict.fromkeys((ast.Import, ast.ImportFrom), Flow._import),
    **dict.fromkeys(FUNCTIONS, Flow._define),
    **dict.fromkeys(LOOPS, Flow._loop),
    **dict.fromkeys(TRIES, Flow._try),
    **dict.fromkeys(WITHS, Flow._with),
}
