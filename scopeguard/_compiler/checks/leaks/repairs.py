"""Chooses the fix for a leak, where there is one that changes nothing but the leak."""

import ast
from collections.abc import Iterator, Sequence
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from scopeguard._compiler.checks.leaks import early_endings
from scopeguard._compiler.checks.leaks.eagerness import is_consumed, statement_led_by
from scopeguard._compiler.checks.leaks.early_endings import mentions
from scopeguard._compiler.checks.leaks.obligations import Holding, is_within, spelling, start
from scopeguard._compiler.checks.leaks.verdicts import Leak, Leaking
from scopeguard._compiler.semantic.control import graph_in
from scopeguard._compiler.semantic.liveness import Liveness
from scopeguard._compiler.semantic.namespaces import Namespace, namespace_of
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.semantic.values import kind_of, rows_of
from scopeguard._compiler.syntax.statements import (
    DEFINITIONS,
    FUNCTIONS,
    TRIES,
    WITHS,
    own_statements,
)

_NAMESPACE_READERS = frozenset({"locals", "vars", "eval", "exec"})
_MOST_ENCLOSING_BLOCKS = 8  # CPython allows about 20 nested blocks, and a `try` takes up to three


class Form(Enum):
    """Each value is the title of the fix."""

    WITH = "use a `with` block"
    CLOSING = "close it with `contextlib.closing`"
    HOIST = "open it in a `with` block"
    FINALLY = "end it in a `finally` block"
    GUARD = "end it if anything fails before the handover"
    AWAIT = "await the call"


class Repair(NamedTuple):
    form: Form
    statement: ast.stmt  # it acquires the resource, or else fails to await its end
    resource: ast.expr  # the call, or the lock
    covered: Sequence[ast.stmt] = ()  # the statements after it that go into the new block
    holder: str = ""
    ending: ast.stmt | None = None  # the user's own, which follows them
    new_ending: str = ""  # for a guard
    is_async: bool = False


def repair_for(leak: Leak) -> Repair | None:
    body = leak.body
    if not isinstance(body.node, FUNCTIONS) or not _NAMESPACE_READERS.isdisjoint(body.mentions):
        return None
    if leak.leaking is Leaking.UNAWAITED:
        return _awaited(leak)
    if leak.leaking is Leaking.NEGLECTED_FIELD:
        return None
    repair = _Site(leak).repair()
    return repair if repair and _has_room(body, repair) and _keeps_comments(repair) else None


def _awaited(leak: Leak) -> Repair | None:
    module, call = leak.body.module, leak.place
    if not isinstance(call, ast.Call) or call not in module.index.parents:
        return None  # it is in a base class, in another file
    statement = module.parent(call)
    if not isinstance(module.function_of(call), ast.AsyncFunctionDef):
        return None
    return Repair(Form.AWAIT, statement, call) if isinstance(statement, ast.Expr) else None


def _keeps_comments(repair: Repair) -> bool:
    """A comment can hide in any line break of the code that the fix takes out or copies."""

    def breaks(node: ast.stmt | ast.expr | None) -> int:
        return (node.end_lineno or 0) - node.lineno if node else 0

    if repair.form is Form.HOIST:
        return not breaks(repair.resource)
    is_taken_apart = repair.form in (Form.WITH, Form.CLOSING) and repair.covered
    return not is_taken_apart or breaks(repair.statement) + breaks(repair.ending) == breaks(
        repair.resource
    )


def _has_room(body: Namespace, repair: Repair) -> bool:
    inside = own_statements([repair.statement, *repair.covered])
    return all(
        sum(len(getattr(each, "items", "x")) for each in _blocks_around(body, statement))
        <= _MOST_ENCLOSING_BLOCKS
        for statement in inside
    )


def _blocks_around(body: Namespace, statement: ast.stmt) -> Iterator[ast.AST]:
    for node in body.module.ancestors(statement):
        if node is body.node:
            return
        if not isinstance(node, ast.If):
            yield node


@summary(None)
def _liveness(body: Namespace) -> Liveness | None:
    return Liveness(graph_in(body))


@summary(frozenset())
def _tried_attributes(top: Namespace) -> frozenset[str]:
    """The names of the attributes and methods that the module uses inside a `try`."""
    tried = (node for each in top.module.index.by_type.get(ast.Try, ()) for node in each.body)
    every = (each for node in tried for each in ast.walk(node))
    return frozenset(each.attr for each in every if isinstance(each, ast.Attribute))


class _Site:
    """An acquisition, with the statements that follow it in its own block."""

    def __init__(self, leak: Leak) -> None:
        assert leak.obligation.call is not None
        self._leak = leak
        self._body = leak.body
        self._module = leak.body.module
        self._outcome = leak.outcome
        self._kind = leak.obligation.handle.kind
        self._call = leak.obligation.call
        parent = self._module.parent(self._call)
        self._is_awaited = isinstance(parent, ast.Await)
        self._value = parent if isinstance(parent, ast.Await) else self._call
        around = self._module.ancestors(self._call)
        self._statement = next(each for each in around if isinstance(each, ast.stmt))

    @cached_property
    def _following(self) -> list[ast.stmt]:
        suite, place = self._module.home(self._statement)
        return suite[place + 1 :]

    def repair(self) -> Repair | None:
        statement, obligation = self._statement, self._leak.obligation
        if obligation.is_lock:
            is_plain = isinstance(statement, ast.Expr) and statement.value is self._value
            if not is_plain or self._call.args or self._call.keywords:
                return None
            return self._up_to_its_ending(obligation.holder or "")
        if not any(row.opens or row.opens_each for row in rows_of(self._body, self._call)):
            return None  # a function of the project may give None, or be overridden
        if holder := self._holder():
            if self._leak.leaking is Leaking.NEVER_ENDED:
                return self._up_to_its_last_use(holder)
            return self._up_to_its_ending(holder) or self._up_to_its_handover(holder)
        if self._leak.leaking is not Leaking.NEVER_ENDED or self._is_awaited:
            return None
        return (
            self._closed_after_its_block() if isinstance(statement, ast.With) else self._hoisted()
        )

    def _holder(self) -> str | None:
        position = self._leak.obligation.handle.position
        match self._statement:
            case ast.Assign([target], value) if value is self._value:
                if position is not None and isinstance(target, ast.Tuple):
                    return spelling(target.elts[position]) if position < len(target.elts) else None
                return spelling(target) if position is None else None
        return None

    # The forms

    def _up_to_its_ending(self, holder: str) -> Repair | None:
        count = next((n for n, s in enumerate(self._following) if self._is_ending(s, holder)), 0)
        covered = self._following[:count]
        if not covered or not self._is_self_contained(holder, covered):
            return None
        ending, is_lock = self._following[count], self._leak.obligation.is_lock
        if is_lock and early_endings.may_be_released_by_others(self._leak, covered):
            return None
        if not is_lock and not self._is_safe_to_end_early(holder, covered, ending):
            return None
        repair = Repair(Form.FINALLY, self._statement, self._call, covered, holder, ending)
        call = _call_in(ending)
        if self._kind.fix == "only with":
            return repair._replace(form=Form.WITH)
        if call.args or call.keywords or self._kind.fix != "with":
            return repair
        if is_lock:
            assert isinstance(self._call.func, ast.Attribute)
            lock = self._call.func.value
            if not kind_of(self._body, lock):  # it may have no `__enter__`
                return repair
            return repair._replace(
                form=Form.WITH, resource=lock, holder="", is_async=self._is_awaited
            )
        is_plain = holder.isidentifier() and self._leak.obligation.handle.position is None
        return repair._replace(form=Form.WITH) if is_plain and not self._is_awaited else repair

    def _up_to_its_last_use(self, holder: str) -> Repair | None:
        if not holder.isidentifier() or self._leak.obligation.handle.position is not None:
            return None
        names = self._all_holders() | {holder}
        using = [n for n, each in enumerate(self._following) if any(mentions([each], names))]
        covered = self._following[: using[-1] + 1] if using else []
        if not covered or self._is_awaited or self._kind.hasty_ending:
            return None
        is_early = early_endings.is_followed_by_action(self._leak, covered[-1])
        if is_early and not early_endings.is_only_data(self._leak):
            # To hold it may be the point, so it lasts as long as it did: to the function's end.
            if self._module.parent(self._statement) is not self._body.node:
                return None
            covered = self._following
        if not self._is_self_contained(holder, covered):
            return None
        if self._outcome.wrappers and self._kind.fix == "closing":
            return None
        if self._is_needed_after(names, covered):
            return None
        if self._kind.fix == "closing":
            return self._with_closing(
                Repair(Form.CLOSING, self._statement, self._call, covered, holder)
            )
        uses = mentions(covered, {holder})
        if self._kind.fix == "with" and names == {holder} and all(map(self._is_done_with, uses)):
            return Repair(Form.WITH, self._statement, self._call, covered, holder)
        return None

    def _up_to_its_handover(self, holder: str) -> Repair | None:
        outcome = self._outcome
        handovers = [*outcome.returns, *outcome.escapes, *outcome.sequels, *outcome.stores]
        if not self._body.own_field(self._statement.targets[0]) and "." in holder:  # type: ignore[attr-defined]
            return None
        if self._may_go_on_with_a_field(holder):
            return None
        covered = []
        for each in self._following:
            if isinstance(each, ast.Return) or any(is_within(node, each) for node in handovers):
                break
            covered.append(each)
        failures = [loss.holding for loss in outcome.losses if loss.holding.error]
        ways = [each.way for each in failures if each.way and not (each.loan or each.is_idle)]
        if not covered or not all(is_within(way, covered[0], covered[-1]) for way in ways):
            return None
        if any(_is_plainly_lost(each.holding) for each in outcome.losses):
            return None  # it would still leak where nothing fails
        ending = self._new_ending(holder, covered)
        if self._leak.place not in (*ways, *(each.culprit for each in failures)) or not ending:
            return None
        wrappers = early_endings.wrapper_names(self._leak, covered)
        if not self._is_self_contained(holder, covered) or wrappers is None:
            return None
        if self._is_needed_after(self._all_holders() | wrappers, covered, only_on_failure=True):
            return None
        return Repair(Form.GUARD, self._statement, self._call, covered, holder, new_ending=ending)

    def _closed_after_its_block(self) -> Repair | None:
        match self._statement:
            case ast.With([ast.withitem(self._call, ast.Name(holder))], body):
                is_needed = self._is_needed_after(self._all_holders(), [self._statement])
                if self._kind.fix == "closing" and not (is_needed or self._outcome.wrappers):
                    repair = Repair(Form.CLOSING, self._statement, self._call, (), holder)
                    is_rebound = any(_is_store(each) for each in mentions(body, {holder}))
                    return None if is_rebound else self._with_closing(repair)
        return None

    def _hoisted(self) -> Repair | None:
        if self._kind.fix != "with" or self._leak.obligation.handle.position is not None:
            return None
        if statement_led_by(self._module, self._call) is not self._statement:
            return None
        if not is_consumed(self._module, self._call, self._kind) or self._is_open_for_longer():
            return None
        taken = self._body.mentions | self._body.scope.bindings.keys()
        stem = self._kind.noun.rpartition(" ")[2]
        names = (f"{stem}_{number}" if number > 1 else stem for number in range(1, len(taken) + 3))
        holder = next(each for each in names if each not in taken)
        is_name = holder.isidentifier()
        return Repair(Form.HOIST, self._statement, self._call, (), holder) if is_name else None

    # What makes them safe

    def _may_go_on_with_a_field(self, holder: str) -> bool:
        """Whether code may use the object after a failure: a block here, or a subclass's."""
        if holder.isidentifier():
            return False
        around = _blocks_around(self._body, self._statement)
        if any(isinstance(each, (*TRIES, *WITHS)) for each in around):
            return True
        top = self._body.at(self._body.scope.root)
        return getattr(self._body.node, "name", None) in _tried_attributes(top)

    def _is_open_for_longer(self) -> bool:
        """Whether a block around the statement would close it too late, and not just later."""
        user = self._module.parent(self._call)
        is_method = isinstance(user, ast.Attribute)
        if isinstance(user, (ast.Attribute, ast.keyword)):
            user = self._module.parent(user)
        if isinstance(self._statement, ast.For):
            return is_method  # the loop's body may replace the file that it has read whole
        is_last = user is getattr(self._statement, "value", None)
        return not (is_last or early_endings.is_read_only(self._body, self._call))

    def _is_ending(self, statement: ast.stmt, holder: str) -> bool:
        """Whether it only ends the resource, in a way that is as right after a failure."""
        if not isinstance(statement, ast.Expr) or _call_in(statement) not in self._outcome.endings:
            return False
        call = _call_in(statement)
        given = [*call.args, *(each.value for each in call.keywords)]
        if not all(isinstance(each, ast.Constant) or spelling(each) == holder for each in given):
            return False
        if isinstance(call.func, ast.Attribute) and spelling(call.func.value) == holder:
            return call.func.attr in self._kind.ends and self._kind.fix != ""
        return self._body.dotted(call.func) == "os.close"  # to delete a folder is not to close

    def _is_self_contained(self, holder: str, covered: list[ast.stmt]) -> bool:
        """Whether the holder is the same open resource throughout, or else is closed harmlessly."""
        prefixes = {holder.rsplit(".", cut)[0] for cut in range(holder.count(".") + 1)}
        if any(map(_is_store, mentions(covered, prefixes))):
            return False
        if any(isinstance(each, DEFINITIONS) for each in own_statements(covered)):
            return False
        bindings = self._body.scope.bindings.get(holder, ())
        if any(is_within(each.node, covered[0], covered[-1]) for each in bindings):
            return False
        is_ended_inside = any(is_within(e, covered[0], covered[-1]) for e in self._outcome.endings)
        can_end_twice = self._kind.fix in ("with", "closing") and not self._leak.obligation.is_lock
        return can_end_twice or not is_ended_inside

    def _is_safe_to_end_early(self, holder: str, covered: list[ast.stmt], ending: ast.stmt) -> bool:
        outcome = self._outcome
        handovers = [*outcome.returns, *outcome.escapes, *outcome.stores]
        if "." in holder or any(is_within(each, covered[0], covered[-1]) for each in handovers):
            return False
        if any(is_within(each, covered[0], covered[-1]) for each in outcome.sequels):
            return False  # what it was lent to may still be using it
        leak = self._leak
        if early_endings.may_wait_for_work(leak, holder, covered):
            return False
        if early_endings.may_jump(covered) and early_endings.may_give_a_dependant(
            leak, holder, covered
        ):
            return False
        wrappers = early_endings.wrapper_names(leak, covered)
        return wrappers is not None and not self._is_needed_after(
            self._all_holders() | wrappers, covered, exempt=ending
        )

    def _is_needed_after(
        self,
        names: set[str],
        covered: list[ast.stmt],
        *,
        exempt: ast.stmt | None = None,
        only_on_failure: bool = False,
    ) -> bool:
        """Whether some way out of these statements leads to code that reads one of the names."""
        graph, liveness = graph_in(self._body), _liveness(self._body)
        inside = {step for each in own_statements(covered) for step in graph.steps_of(each)}
        for step in inside:
            for edge in step.edges:
                target = edge.target
                if target in inside or target.statement is exempt:
                    continue
                if only_on_failure and edge.kind.name not in ("RAISE", "PROPAGATE"):
                    continue
                if not liveness or any(liveness.is_live_before(name, target) for name in names):
                    return True
        return False

    def _is_done_with(self, use: ast.expr) -> bool:
        is_deferred = any(
            isinstance(each, ast.GeneratorExp) and not is_within(use, each.generators[0].iter)
            for each in self._module.ancestors(use)
        )
        return not is_deferred and is_consumed(self._module, use, self._kind)

    def _all_holders(self) -> set[str]:
        return {name for name in self._outcome.holders if name.isidentifier()}

    def _new_ending(self, holder: str, covered: list[ast.stmt]) -> str | None:
        kind = self._kind
        if "descriptor" in kind.traits and not kind.ends:
            is_imported = self._body.dotted(ast.Name("os", ast.Load())) == "os"
            # A subclass's finalizer could close a field's number again, when it means another file.
            return f"os.close({holder})" if is_imported and holder.isidentifier() else None
        if early_endings.may_wait_for_work(self._leak, holder, covered):
            return f"{holder}.{kind.hasty_ending}"
        method = "close" if "close" in kind.ends else min(kind.ends, default=None)
        if method is None or kind.fix in ("", "only with"):
            return None
        if method not in kind.awaited_ends:
            return f"{holder}.{method}()"
        is_async = isinstance(self._body.node, ast.AsyncFunctionDef)
        return f"await {holder}.{method}()" if is_async else None

    def _with_closing(self, repair: Repair) -> Repair | None:
        """Only where the name `closing` is free, or already means what we need."""
        bindings = namespace_of(self._module, self._call).scope.lookup("closing")
        is_ours = all(each.imported == "contextlib.closing" for each in bindings)
        is_in_time = all(
            start(each.node) < start(self._call) and each.node in vars(each.scope.node)["body"]
            for each in bindings
        )
        return repair if is_ours and is_in_time and not self._body.scope.root.star_imports else None


def _is_plainly_lost(holding: Holding) -> bool:
    is_in_a_field = any("." in name for name, _ in holding.holders)
    return not (holding.error or holding.loan or is_in_a_field)


def _call_in(statement: ast.stmt) -> ast.Call:
    value = getattr(statement, "value", None)
    return value.value if isinstance(value, ast.Await) else value  # type: ignore[return-value]


def _is_store(node: ast.expr) -> bool:
    return not isinstance(getattr(node, "ctx", None), ast.Load)
