"""What a project's own class closes, and which of its methods need that afterwards."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from scopeguard._compiler.checks.borrows.conditions import polarity
from scopeguard._compiler.checks.borrows.loans import STAND_IN, Hop, Loan, bare
from scopeguard._compiler.checks.borrows.trace import Effects, effect_of_method
from scopeguard._compiler.library import Kind
from scopeguard._compiler.semantic.graph_steps import assigned_targets
from scopeguard._compiler.semantic.namespaces import Namespace
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.semantic.values import agreed, kind_of, rows_of, types_of_field
from scopeguard._compiler.syntax.expressions import own_nodes
from scopeguard._compiler.syntax.statements import is_none

_READING_METHODS = ("items", "keys", "values", "get", "copy", "count", "index", "getvalue", "strip")

# `operates` calls a method of it, indexes it or iterates it. `assigns` gives it anything but None.
# `closes`, `clears` (gives it None) and `runs` (calls it) are done on every path.
# `sets` and `refuses` (raises when it has that value) come with a truth.
How = Literal["reads", "operates", "changes", "assigns", "clears", "tests", "closes", "runs"]
Touch = How | tuple[Literal["sets", "refuses"], bool]
Touches = defaultdict[Touch, set[str]]  # attributes of `self`


@summary(defaultdict(set))
def touches(cls: Namespace, name: str) -> Touches:
    """What a method touches, itself or through the methods that it mentions."""
    total: Touches = defaultdict(set)
    reached = [(name, True)] if name in cls.methods else []
    for each, is_surely_run in reached:
        own = _own_touches(cls.methods[each])
        for how, field in own:
            if how not in ("closes", "clears") or is_surely_run:
                total[how].add(field)
            further = (field, is_surely_run and ("runs", field) in own)
            if field in cls.methods and further not in reached:
                reached.append(further)
    return total


class Aftermath(NamedTuple):
    """The methods of an object whose terminal has run, by what they do then."""

    broken: set[str]
    suspect: set[str]  # they work on a closed field of which we know no more
    reopeners: set[str]
    getters: set[str]
    gives: dict[str, str]  # the kinds of the results that need a closed field


def part_kind(cls: Namespace, field: str) -> Kind:
    known = agreed(types_of_field(cls, field))
    return known if isinstance(known, Kind) else cls.library.kind("unknown")


def after_terminal(cls: Namespace, terminal: str, effects: Effects) -> Aftermath:
    ending, found = touches(cls, terminal), Aftermath(set(), set(), set(), set(), {})
    for name in sorted(cls.methods.keys() - ending["reads"] - {terminal, "__init__", "__del__"}):
        method = touches(cls, name)
        unguarded = method["operates"] - method["tests"] - method["assigns"]
        refused = (method["refuses", truth] & ending["sets", truth] for truth in (True, False))
        undone = (method["sets", not truth] & ending["sets", truth] for truth in (True, False))
        if unguarded & ending["clears"] or any(each - method["assigns"] for each in refused):
            found.broken.add(name)
        elif any(undone) or method["assigns"] & (ending["closes"] | ending["clears"]):
            found.reopeners.add(name)
        elif method["reads"] - cls.methods.keys() and not method["changes"]:
            found.getters.add(name)
        for field in sorted(ending["closes"] & method["reads"] - method["assigns"]):
            hop = Hop("field", field, cls)
            held = Loan(STAND_IN, STAND_IN.site, part_kind(cls, field), (hop,))
            effect = effect_of_method(effects, cls, name, held)
            found.gives.update((name, each.kind.name) for each in bare(effect.returns))
            if field in unguarded and (effect.uses or name in found.gives):
                guessed = effect.guessed if effect.uses else held.kind.guessed
                (found.suspect if guessed else found.broken).add(name)
    return found


def is_needed_after_construction(loan: Loan, effects: Effects, was_used: bool) -> bool:
    """Whether an object keeps a field for later, and not as a leftover of its constructor."""
    cls, field = loan.path[0].owner, str(loan.path[0].key)
    assert cls is not None
    constructors = {"__init__", "__post_init__"}
    constructing = constructors.union(*(touches(cls, name)["reads"] for name in constructors))
    for name in sorted(cls.methods.keys() - constructing):
        if name.endswith("__") or not name.startswith("_"):
            effect = effect_of_method(effects, cls, name, loan)
            gives_more = any(each[2:4] != loan[2:4] for each in effect.returns)  # than `self`
            if gives_more or (effect.uses and not (effect.once and was_used)):
                return True
    if "__init__" not in cls.methods:
        return field not in constructing
    # A public field that the class never reads is there for its callers.
    is_read = any(field in touches(cls, name)["reads"] for name in cls.methods)
    return not (is_read or field.startswith("_") or was_used)


def fills_a_cache(method: Namespace) -> bool:
    """As in `if self._text is None: self._text = self.file.read()`."""
    own = _own_touches(method)
    is_tested = (("tests", field) in own for how, field in own if how == "assigns")
    return method.is_decorated("caches") or any(is_tested)


@summary(frozenset())
def _own_touches(method: Namespace) -> frozenset[tuple[Touch, str]]:
    found = [each for node in ast.walk(method.node) for each in _touched_by(method, node)]
    found += _surely_done(method)
    return frozenset((how, field) for how, node in found if (field := method.own_field(node)))


def _touched_by(method: Namespace, node: ast.AST) -> Iterator[tuple[Touch, ast.expr]]:
    match node:
        case ast.Attribute(ctx=context):
            yield "reads" if isinstance(context, ast.Load) else "changes", node
        case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
            for target in assigned_targets(node):
                if not is_none(value):
                    yield "assigns", target
                if isinstance(value, ast.Constant) and isinstance(value.value, bool | None):
                    yield ("sets", bool(value.value)), target
        case ast.Call(ast.Attribute(receiver, name)) if method.own_field(receiver):
            if name not in _closing_methods(method):
                yield "operates", receiver
            if name not in _READING_METHODS:
                yield "changes", receiver
        case ast.Call(args=[first, *_]) if method.own_field(first):
            rows = rows_of(method, node)
            if any(row.special or (row.reads and row.trait in _LIVE_TRAITS) for row in rows):
                yield "operates", first
        case ast.For(iter=part) | ast.comprehension(iter=part) | ast.YieldFrom(part):
            yield "operates", part
        case ast.Subscript(part, ctx=context):
            yield "operates", part
            if not isinstance(context, ast.Load):
                yield "changes", part
        case ast.Assert(test) | ast.If(test, [ast.Raise(), *_]):
            subject, truth = _tested(method, test)
            yield ("refuses", truth == isinstance(node, ast.If)), subject
        case ast.If(test) | ast.IfExp(test) | ast.While(test):
            yield "tests", _tested(method, test)[0]
        case ast.BoolOp(values=tests):
            yield from (("tests", _tested(method, test)[0]) for test in tests)


_LIVE_TRAITS = ("iterable", "stream", "descriptor")


def _closing_methods(method: Namespace) -> frozenset[str]:
    return method.library.kind("instance").ends


def _tested(method: Namespace, test: ast.expr) -> tuple[ast.expr, bool]:
    subject, truth = polarity(test)
    if isinstance(subject, ast.Attribute) and subject.attr == "closed":
        subject = subject.value if method.own_field(subject.value) else subject
    return subject, truth


def _surely_done(method: Namespace) -> Iterator[tuple[Touch, ast.expr]]:
    """Not where that hangs on a setting, as in `if self.owns_file: self.file.close()`."""
    pending: list[ast.AST] = [method.node]
    for node in pending:
        if closed := _closed_by(method, node):
            yield "closes", closed
        if isinstance(node, ast.Call):
            yield "runs", node.func
        elif isinstance(node, (ast.Assign, ast.AnnAssign)) and is_none(node.value):
            yield from (("clears", target) for target in assigned_targets(node))
        pending += (
            _when_open(method, node) if isinstance(node, ast.If) else ast.iter_child_nodes(node)
        )


def _when_open(method: Namespace, branch: ast.If) -> list[ast.stmt]:
    """The side that closes or resets every attribute that the branch tests, if there is one."""
    tested = {name for node in ast.walk(branch.test) if (name := method.own_field(node))}
    for side in (branch.body, branch.orelse) if tested else ():
        handled = (
            node if isinstance(getattr(node, "ctx", None), ast.Store) else _closed_by(method, node)
            for node in own_nodes(side)
        )
        if tested <= {method.own_field(node) for node in handled if node}:
            return side
    return []


def _closed_by(method: Namespace, node: ast.AST) -> ast.expr | None:
    match node:
        case ast.Call(ast.Attribute(receiver, name)) if name in _closing_methods(method):
            kind = kind_of(method, receiver)  # a lock or a transaction has an exit too
            return receiver if not name.endswith("exit__") or (kind and kind.with_ends) else None
        case ast.Call(args=[first, *_]) if method.own_field(first):
            return first if any(row.ends for row in rows_of(method, node)) else None
    return None
