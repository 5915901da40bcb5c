"""What the code of one step does to one obligation, on one path."""

import ast
from collections.abc import Iterator

from scopeguard._compiler.checks.leaks.obligations import (
    ENTERING,
    Callees,
    Fate,
    Handle,
    Holding,
    Obligation,
    Outcome,
    spelling,
)
from scopeguard._compiler.library import Kind, Row, covers
from scopeguard._compiler.semantic.namespaces import Namespace
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.semantic.values import callee_of, is_super, rows_of
from scopeguard._compiler.syntax.statements import COMPREHENSIONS, DEFINITIONS, FUNCTIONS

Slot = int | str | None  # of an argument; None where unpacking hides it


class Settled(Exception):
    """On this path the resource has been ended, handed over or lost from sight."""


class Evaluation:
    """Each method that evaluates gives the handle that the value is, if it is one."""

    def __init__(
        self,
        body: Namespace,
        obligation: Obligation,
        holding: Holding,
        outcome: Outcome,
        callees: Callees,
    ) -> None:
        self.body = self._namespace = body
        self.holders = dict(holding.holders)
        self.loan = holding.loan
        self.is_idle = holding.is_idle
        self.is_touched = False
        self.is_reacquired = False
        self._is_acquired = bool(holding.holders)
        self._has_failed = holding.has_failed
        self._obligation = obligation
        self._outcome = outcome
        self._callees = callees

    # What can become of it

    def end(self, node: ast.AST) -> Settled:
        self._outcome.endings[node] = None
        self._follow_loan(node)
        return Settled()

    def escape(self, node: ast.AST) -> Settled:
        self._outcome.escapes.add(node)
        return Settled()

    def lend(self, node: ast.AST) -> None:
        self._follow_loan(node)
        self._outcome.sequels.setdefault(node, set())
        self.loan = node

    def _start(self) -> None:
        self.is_idle = False
        self._outcome.is_started = True

    def _follow_loan(self, node: ast.AST) -> None:
        if self.loan and not self._has_failed:
            self._outcome.sequels[self.loan].add(node)

    # Stores

    def assign(self, target: ast.expr, handle: Handle | None) -> None:
        if isinstance(target, (ast.Tuple, ast.List)):
            is_plain = not any(isinstance(each, ast.Starred) for each in target.elts)
            if handle and handle.position is None:
                self.use(handle, "__iter__", target)
            elif handle and not is_plain:
                raise self.escape(target)
            for position, each in enumerate(target.elts):
                is_part = handle is not None and handle.position == position
                self.assign(each, handle._replace(position=None) if handle and is_part else None)
            return
        name, field = spelling(target), self.body.own_field(target)
        if not isinstance(target, ast.Name):
            self._evaluate_place(target)
        if name:
            self.holders.pop(name, None)
        if handle is None:
            return
        if not name or not (self._is_plain_field(field) if field else self._is_private(name)):
            raise self.escape(target)
        if field and not (handle.owns or self._held_fields()):
            raise self.escape(target)  # what is made from it may keep it, and end it
        if field:
            self._outcome.fields.add(field)
            self._outcome.stores.append(target)
        self._outcome.holders.add(name)
        self.holders[name] = handle

    def _evaluate_place(self, target: ast.expr) -> None:
        for part in ast.iter_child_nodes(target):
            if isinstance(part, ast.expr) and not self._is_self(part):
                handle = self.value(part)
                if handle and part is getattr(target, "slice", None):  # as a key, it is kept
                    raise self.escape(target)

    def _is_private(self, name: str) -> bool:
        """Whether a variable ends with this call, and no nested function can reach it."""
        is_local = isinstance(self.body.node, (*FUNCTIONS, ast.Lambda))
        is_own = self.body.scope.owner(name) is self.body.scope
        return is_local and is_own and name not in _captured(self.body)

    def _is_plain_field(self, field: str) -> bool:
        cls = self.body.outer
        is_intercepted = cls.method(field) or cls.method("__setattr__")
        return not is_intercepted and "builtins.classmethod" not in self.body.decorators

    # Expressions

    def value(self, node: ast.expr, *, is_dropped: bool = False) -> Handle | None:
        if isinstance(node, (ast.Name, ast.Attribute)):
            name = spelling(node)
            if name in self.holders:
                self.is_touched = True
                return self.holders[name]
            if isinstance(node, ast.Attribute):
                return self._attribute(node, is_dropped)
            if name == self.body.self_name and self._held_fields():
                self._outcome.shares_self = True
                if not self._obligation.is_lock and self._obligation.call:
                    raise self.escape(node)
            return None
        match node:
            case ast.Constant():
                return None
            case ast.Call():
                return self._call(node, is_dropped)
            case ast.Await(inner):
                return self.value(inner)
            case ast.NamedExpr(target, inner):
                handle = self.value(inner)
                self.assign(target, handle)
                return handle
            case ast.IfExp(test, first, second):
                self.value(test)
                return next(filter(None, [self.value(first), self.value(second)]), None)
            case ast.BoolOp(_, operands):
                return next(filter(None, [self.value(each) for each in operands]), None)
            case ast.Subscript():
                return self._item(node)
            case ast.Starred(inner) | ast.YieldFrom(inner):
                self.iterate(inner)
            case ast.Yield(inner) if inner:
                is_given = self.value(inner) is not None
                self.is_idle &= not is_given
                if is_given and not self.body.is_decorated("makes_manager"):
                    self.lend(node)
            case ast.Compare() | ast.UnaryOp() | ast.Slice():
                self.parts(node)
            case ast.BinOp() | ast.JoinedStr() | ast.FormattedValue():
                # A longer path is made from a folder, and text may tell a child of a descriptor.
                for handle in self.parts(node):
                    if "path" in handle.kind.traits:
                        return Handle(self.body.library.kind("path"), owns=False)
                    if not handle.kind.ends:
                        self.lend(node)
            case ast.Lambda():
                self.define(node)
            case _ if isinstance(node, COMPREHENSIONS):
                was_touched, self.is_touched = self.is_touched, False
                self._comprehension(node)
                if self.is_touched and isinstance(node, ast.GeneratorExp):
                    self._outcome.wrappers.add(node)
                self.is_touched |= was_touched
            case _:
                if self.parts(node):
                    self.lend(node)
        return None

    def parts(self, node: ast.AST) -> list[Handle]:
        parts = (each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr))
        return list(filter(None, map(self.value, parts)))

    def iterate(self, node: ast.expr) -> None:
        if handle := self.value(node):
            if handle.position is not None or not handle.owns:
                self.lend(node)
            self.use(handle, "__iter__", node)

    def define(self, node: ast.AST) -> None:
        """A nested function can end a field or a lock. It reaches no variable that we follow."""
        if any(spelling(each) in self.holders for each in ast.walk(node)):
            raise self.escape(node)

    def _comprehension(self, node: ast.expr) -> None:
        outer, holders = self._namespace, self.holders
        inner = outer.inner(node)
        for position, clause in enumerate(getattr(node, "generators", ())):
            self.iterate(clause.iter)
            if position == 0:
                self._namespace = inner
                self.holders = {k: v for k, v in holders.items() if k not in inner.scope.bindings}
            for condition in clause.ifs:
                self.value(condition)
        if self.parts(node):
            self.lend(node)
        self._namespace, self.holders = outer, holders | self.holders

    def _attribute(self, node: ast.Attribute, is_dropped: bool) -> Handle | None:
        if self.body.own_field(node):
            if method := self.body.outer.method(node.attr):  # a property, or a callback
                self._run_on_self(method, node)
            return None
        handle = self.value(node.value)
        if handle is None or is_dropped:
            return None
        kind = handle.kind
        if node.attr in kind.ends or node.attr in kind.needs:  # a bound method, for later
            if handle.owns and node.attr in kind.ends:
                raise self.escape(node)
            return handle._replace(kind=self.body.library.kind("function"), owns=False)
        if handle.owns and node.attr in kind.discharges:
            raise self.end(node)
        return self._part(handle, kind.attributes.get(node.attr))

    def _item(self, node: ast.Subscript) -> Handle | None:
        handle = self.value(node.value)
        self.value(node.slice)
        if handle is None:
            return None
        index = _constant_index(node.slice)
        if handle.position is not None:
            if type(index) is not int:
                raise self.escape(node)
            return handle._replace(position=None) if index == handle.position else None
        keyed = handle.kind.attributes.get(f"[{index!s}]")
        return self._part(handle, keyed) if keyed else self.use(handle, "[]", node)

    def _looked_up(self, whole: Handle, call: ast.Call) -> Handle | None:
        """`response.get("Body")` is `response["Body"]`."""
        match call:
            case ast.Call(ast.Attribute(_, "get"), [ast.Constant(key), *_]):
                return self._part(whole, whole.kind.attributes.get(f"[{key!s}]"))
        return None

    def _part(self, whole: Handle, name: str | None) -> Handle | None:
        """To end a process's pipe, or a file's buffer, is all that the whole asks for."""
        if name is None or name == "data":
            return None
        kind = self.body.library.kind(name.strip("[]"))
        return None if "path" in kind.traits else Handle(kind, whole.owns and kind.must_end)

    def use(self, handle: Handle, method: str, node: ast.AST) -> Handle | None:
        kind = handle.kind
        starters = kind.needs | kind.failing
        if method in starters or not starters:
            self._start()
        if handle.owns and (kind.ends_with(method) or method in kind.discharges):
            raise self.end(node)
        if handle.owns and method in kind.detaches:
            raise self.escape(node)
        if method in ("__index__", "__int__") or (method in ENTERING and not kind.enters):
            return handle
        given = kind.gives.get(method, "path" if "path" in kind.traits else "data")
        if given == "data":
            return None
        return Handle(self.body.library.kind(given.strip("[]")), owns=False)

    # Calls

    def _call(self, call: ast.Call, is_dropped: bool) -> Handle | None:
        callee, receiver = call.func, None
        on_self = isinstance(callee, ast.Attribute) and self._is_self(callee.value)
        if not isinstance(callee, ast.Attribute):
            self.value(callee)
        elif not on_self:
            receiver = self.value(callee.value)
        passed = [(slot, handle) for slot, each in _arguments(call) if (handle := self.value(each))]
        if call is self._obligation.call:
            if not self._is_acquired:
                return self._acquire(call)
            self.is_reacquired = True
        result = None
        if receiver and isinstance(callee, ast.Attribute):
            if is_dropped and receiver.owns and callee.attr in receiver.kind.awaited_ends:
                self._outcome.unawaited = call
                raise self.end(call)
            result = self._looked_up(receiver, call) or self.use(receiver, callee.attr, call)
        elif on_self and self._held_fields():
            method = callee_of(self._namespace, callee)
            if method or not (_is_super_init(call) and has_only_known_bases(self.body.outer)):
                self._run_on_self(method, call)
        for slot, handle in passed:
            result = self._pass(call, slot, handle, is_dropped) or result
        return result

    def _acquire(self, call: ast.Call) -> Handle:
        handle, holder = self._obligation.handle, self._obligation.holder
        if holder is None:
            return handle
        # A function may take a lock for its caller, unless it goes on to release it.
        self.holders |= dict.fromkeys(_aliases(self.body, holder), handle)
        self.lend(call)
        return Handle(self.body.library.kind("data"), owns=False)  # true only if it was taken

    def _is_self(self, node: ast.expr) -> bool:
        name = self.body.self_name
        return name is not None and (spelling(node) == name or is_super(self._namespace, node))

    def _held_fields(self) -> list[tuple[str, Handle]]:
        parts = ((name.split("."), handle) for name, handle in self.holders.items())
        return [(p[1], handle) for p, handle in parts if p[0] == self.body.self_name and p[1:]]

    def _run_on_self(self, method: Namespace | None, node: ast.AST) -> None:
        for field, handle in self._held_fields():
            inside = method and self._callees.field(method, field, handle.kind)
            if inside and inside.fate is Fate.ENDS:
                raise self.end(node)
            if not inside or inside.shares_self:
                self._outcome.shares_self = True
            if not inside or inside.shares_self or inside.fate is Fate.MAY_KEEP:
                self.lend(node)

    def _pass(self, call: ast.Call, slot: Slot, handle: Handle, is_dropped: bool) -> Handle | None:
        rows = rows_of(self._namespace, call)
        is_ignored = any(covers(row.ignores, slot) for row in rows)
        if rows and not is_ignored:
            self._start()
        traits = handle.kind.traits
        fitting = [row for row in rows if row.trait is None or row.trait in traits]
        if "stream" in traits and self._namespace.dotted(call.func) == "builtins.iter":
            self._outcome.wrappers.add(call)
            return handle  # a file is its own iterator
        if handle.position is None:
            for row in fitting:
                if "takes_away" in row.roles:
                    raise self.escape(call)
                if "closing" in row.roles or "enters" in row.roles or covers(row.ends, slot):
                    if is_dropped and "awaitable" in row.roles:
                        self._outcome.unawaited = call
                    raise self.end(call) if handle.owns else self.escape(call)
                if covers(row.owns, slot):
                    return self._owner(call, rows, row, handle)
                if covers(row.returns, slot):
                    return handle
            if any(covers(row.keeps | row.runs, slot) for row in fitting):
                self.lend(call)
                return None
            for row in fitting:
                if covers(row.wraps | row.ignores, slot) and "path" in traits:
                    return Handle(self.body.library.kind("path"), owns=False)
                if covers(row.reads | row.wraps, slot) or row.special:
                    if covers(row.wraps, slot) or is_guess(row):
                        self._outcome.wrappers.add(call)
                    self.use(handle, "__iter__", call)
                    return None
                if covers(row.ignores, slot):
                    return None
        inside = self._outcome_in_project(call, slot, handle)
        if not (is_ignored or (inside and inside.fate is Fate.BORROWS and not inside.is_started)):
            self._start()
        if inside and inside.fate is Fate.ENDS:
            raise self.end(call) if handle.owns else self.escape(call)
        if not inside or inside.fate is Fate.MAY_KEEP:
            self.lend(call)
        elif inside.wrappers:
            self._outcome.wrappers.add(call)
        return None

    def _owner(self, call: ast.Call, rows: list[Row], row: Row, handle: Handle) -> Handle:
        """The wrapper that takes a resource over, unless that is an acquisition of its own."""
        name = row.gives or next((each.opens for each in rows if each.opens), "")
        kind: Kind | None = self.body.library.kind(name) if name else None
        if kind is None or not handle.owns or (kind.must_end and not row.gives):
            raise self.escape(call)
        return Handle(kind)

    def _outcome_in_project(self, call: ast.Call, slot: Slot, handle: Handle) -> Outcome | None:
        target = callee_of(self._namespace, call.func)
        function = target.method("__init__") if target and target.is_class else target
        if not function or function.is_opaque or handle.position is not None or slot is None:
            return None
        signature: ast.arguments = vars(function.node)["args"]
        names = [each.arg for each in signature.posonlyargs + signature.args]
        if isinstance(slot, int):
            holder = isinstance(call.func, ast.Attribute) and call.func.value
            is_unbound = holder and target is function and self._namespace.definition(holder)
            is_bound = not is_unbound or "builtins.classmethod" in function.decorators
            position = slot + bool(function.self_name and is_bound)
            name = names[position] if position < len(names) else None
        else:
            name = slot if slot in names + [each.arg for each in signature.kwonlyargs] else None
        # A method that ignores its parameter is there to be overridden.
        if name is None or name not in function.mentions:
            return None
        if function.yields or isinstance(function.node, ast.AsyncFunctionDef):
            self._outcome.wrappers.add(call)
        return self._callees.parameter(function, name, handle.kind)


def is_guess(row: Row) -> bool:
    """Whether it is about a method of any object."""
    return all(name.startswith(".") for name in row.names)


def _is_super_init(call: ast.Call) -> bool:
    return getattr(call.func, "attr", "") == "__init__"


def has_only_known_bases(cls: Namespace) -> bool:
    for each in cls.lineage:
        for base in getattr(each.node, "bases", ()):
            head = base.value if isinstance(base, ast.Subscript) else base
            name = each.outer.dotted(head)
            if not (each.outer.definition(base) or cls.library.has(name, "plain_base")):
                return False
    return True


def _constant_index(index: ast.expr) -> object:
    match index:
        case ast.UnaryOp(ast.USub(), ast.Constant(1)):
            return 1  # resources come in no tuple but a pair
    return index.value if isinstance(index, ast.Constant) else None


def _aliases(body: Namespace, holder: str) -> set[str]:
    """`lock` and `self.lock`, where the one is only ever given the other."""
    found = {holder}
    for name, bindings in body.scope.bindings.items():
        value = spelling(bindings[0].value) if len(bindings) == 1 and bindings[0].value else None
        if value and holder in (name, value):
            found |= {name, value}
    return found


def _arguments(call: ast.Call) -> Iterator[tuple[Slot, ast.expr]]:
    is_hidden = False
    for position, each in enumerate(call.args):
        is_hidden = is_hidden or isinstance(each, ast.Starred)
        yield None if is_hidden else position, each
    for keyword in call.keywords:
        yield keyword.arg, keyword.value


@summary(frozenset())
def _captured(body: Namespace) -> frozenset[str]:
    """The names that the functions and classes inside a body take from around them."""
    found: set[str] = set()
    pending = list(ast.iter_child_nodes(body.node))
    for node in pending:
        if isinstance(node, (*DEFINITIONS, ast.Lambda)):
            inner = body.inner(node)
            found |= inner.mentions - inner.scope.bindings.keys()
        else:
            pending.extend(ast.iter_child_nodes(node))
    return frozenset(found)


def is_captured(body: Namespace, name: str) -> bool:
    return name in _captured(body)
