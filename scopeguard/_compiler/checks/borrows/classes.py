"""What a project's own class closes, and which of its methods need that afterwards."""

import ast
from dataclasses import dataclass, field, fields

from scopeguard._compiler.checks.borrows import library
from scopeguard._compiler.checks.borrows.effects import Effects, effect_of_method
from scopeguard._compiler.checks.borrows.kinds import words
from scopeguard._compiler.checks.borrows.loans import Loan
from scopeguard._compiler.checks.borrows.names import Namespace, is_none, targets_of

_READING_METHODS = words("items keys values get copy count index getvalue strip split format")
_CLOSING_FUNCTIONS = {*library.ENDED_BY, *library.ENDERS}


@dataclass
class Touches:
    """The attributes of `self` that some methods touch, by how."""

    reads: set[str] = field(default_factory=set)  # other methods too
    operates: set[str] = field(default_factory=set)  # calls a method of, indexes or iterates
    changes: set[str] = field(default_factory=set)  # assigns, or calls what may change
    assigns: set[str] = field(default_factory=set)  # something other than None
    tests: set[str] = field(default_factory=set)
    closes: set[str] = field(default_factory=set)
    # Pairs of an attribute and a truth value.
    sets: set[tuple[str, bool]] = field(default_factory=set)
    refuses: set[tuple[str, bool]] = field(default_factory=set)  # raises when it has that value
    clears: set[str] = field(default_factory=set)  # sets to None


class ClassFacts:
    def __init__(self, cls: Namespace) -> None:
        self.cls = cls
        self._own = {name: _touches(method) for name, method in cls.methods.items()}

    def touches(self, name: str) -> Touches:
        """What a method touches, itself or through the methods that it mentions."""
        total = Touches()
        reached = [name] if name in self._own else []
        for each in reached:
            own = self._own[each]
            reached.extend((own.reads & self._own.keys()).difference(reached))
            for how in fields(Touches):
                getattr(total, how.name).update(getattr(own, how.name))
        return total

    def broken_by(self, terminal: str) -> frozenset[str]:
        """The methods that can be shown to fail once the terminal has run."""
        ending = self.touches(terminal)
        gone = ending.closes | ending.clears
        broken = set()
        for name in self._own.keys() - ending.reads - {terminal, "__init__", "__del__"}:
            method = self.touches(name)
            unguarded = (method.operates & gone) - method.assigns - method.tests
            if unguarded or {flag for flag, _ in method.refuses & ending.sets} - method.assigns:
                broken.add(name)
        return frozenset(broken)

    def reopeners(self, terminal: str) -> frozenset[str]:
        ending = self.touches(terminal)
        gone = ending.closes | ending.clears
        undone = {(flag, not truth) for flag, truth in ending.sets}
        return frozenset(
            name
            for name in self._own.keys() - ending.reads - {terminal}
            if (method := self.touches(name)).assigns & gone or method.sets & undone
        )

    def getters(self) -> frozenset[str]:
        """The methods that only report on the object's state."""
        return frozenset(
            name
            for name in self._own
            if (method := self.touches(name)).reads - self._own.keys()
            and not (method.changes or method.refuses)
        )


def is_needed_after_construction(loan: Loan, effects: Effects) -> bool:
    """Whether an object keeps a field for later, and not as a leftover of its constructor."""
    cls = loan.holder
    assert cls is not None
    facts = ClassFacts(cls)
    constructors = {"__init__", "__post_init__"}
    constructing = constructors.union(*(facts.touches(name).reads for name in constructors))
    later = (
        name
        for name in cls.methods.keys() - constructing
        if name.endswith("__") or not name.startswith("_")
    )
    for name in later:
        effect = effect_of_method(effects, cls, name, loan.shape)
        if effect.would_use(loan) or any(shape != loan.shape for shape in effect.returns):
            return True  # to return `self` is not to need the field
    field = str(loan.path[0].key)
    if "__init__" not in cls.methods:
        return field not in constructing
    # A public field that the class never reads is there for its callers.
    is_read = any(field in facts.touches(name).reads for name in cls.methods)
    return not (is_read or field.startswith("_") or loan.resource.used or loan.resource.lent)


def fills_a_cache(method: Namespace) -> bool:
    """As in `if self._text is None: self._text = self.file.read()`."""
    own = _touches(method)
    return bool(own.tests & own.assigns or method.decorators & library.CACHING_DECORATORS)


def _touches(method: Namespace) -> Touches:
    method.touches = method.touches or _read_touches(method)
    return method.touches


def _read_touches(method: Namespace) -> Touches:
    found = Touches()
    for node in ast.walk(method.node):
        if name := method.own_field(node):
            is_read = isinstance(getattr(node, "ctx", None), ast.Load)
            (found.reads if is_read else found.changes).add(name)
        elif isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value:
            for name in filter(None, map(method.own_field, targets_of(node))):
                _note_assignment(found, name, node.value)
        elif isinstance(node, ast.Call):
            _note_call(found, method, node)
        elif isinstance(node, (ast.If, ast.IfExp, ast.While, ast.Assert, ast.BoolOp)):
            _note_test(found, method, node)
        elif name := method.own_field(_operand(node)):
            found.operates.add(name)
            if not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
                found.changes.add(name)
    certain = _certain_calls(method)
    found.closes = {name for call in certain if (name := _closed_field(method, call))}
    return found


def _operand(node: ast.AST) -> ast.AST:
    if isinstance(node, (ast.For, ast.AsyncFor, ast.comprehension)):
        return node.iter
    return node.value if isinstance(node, (ast.Subscript, ast.YieldFrom)) else node


def _note_assignment(found: Touches, name: str, value: ast.expr) -> None:
    (found.clears if is_none(value) else found.assigns).add(name)
    if isinstance(value, ast.Constant) and isinstance(value.value, bool | None):
        found.sets.add((name, bool(value.value)))


def _note_call(found: Touches, method: Namespace, call: ast.Call) -> None:
    callee = call.func
    if isinstance(callee, ast.Attribute) and (name := method.own_field(callee.value)):
        if callee.attr not in library.CLOSING_METHODS:
            found.operates.add(name)
        if callee.attr not in _READING_METHODS:
            found.changes.add(name)
    elif method.is_listed(callee, library.READERS_OF_LIVE_VALUES):
        found.operates.update(filter(None, map(method.own_field, call.args)))


def _note_test(
    found: Touches,
    method: Namespace,
    node: ast.If | ast.IfExp | ast.While | ast.Assert | ast.BoolOp,
) -> None:
    for test in node.values if isinstance(node, ast.BoolOp) else [node.test]:
        subject, truth = polarity(test)
        if isinstance(subject, ast.Attribute) and subject.attr == "closed":
            subject = subject.value if method.own_field(subject.value) else subject
        name = method.own_field(subject)
        if name is None:
            continue
        if isinstance(node, ast.Assert):
            found.refuses.add((name, not truth))
        elif isinstance(node, ast.If) and isinstance(node.body[0], ast.Raise):
            found.refuses.add((name, truth))
        else:
            found.tests.add(name)


def polarity(test: ast.expr) -> tuple[ast.expr, bool]:
    """What a test is about, and the truth that it has when the test passes."""
    truth = True
    while isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        test, truth = test.operand, not truth
    match test:
        case ast.Compare(left, [ast.Is() | ast.IsNot() as op], [ast.Constant(None)]):
            return left, truth == isinstance(op, ast.IsNot)
    return test, truth


def _certain_calls(method: Namespace) -> list[ast.Call]:
    """The calls that do not hang on a setting, as in `if self.owns_file: self.file.close()`."""
    calls = []
    pending: list[ast.AST] = [method.node]
    for node in pending:
        if isinstance(node, ast.Call):
            calls.append(node)
        if not isinstance(node, ast.If) or _asks_if_open(method, node):
            pending.extend(ast.iter_child_nodes(node))
    return calls


def _asks_if_open(method: Namespace, branch: ast.If) -> bool:
    """Whether the branch closes or resets every attribute that it tests."""
    tested = {name for node in ast.walk(branch.test) if (name := method.own_field(node))}
    handled = {
        _closed_field(method, node) if isinstance(node, ast.Call) else method.own_field(node)
        for node in ast.walk(branch)
        if isinstance(node, ast.Call) or isinstance(getattr(node, "ctx", None), ast.Store)
    }
    return bool(tested) and tested <= handled


def _closed_field(method: Namespace, call: ast.Call) -> str | None:
    if method.qualified(call.func) in _CLOSING_FUNCTIONS and call.args:
        return method.own_field(call.args[0])
    if not isinstance(call.func, ast.Attribute) or call.func.attr not in library.CLOSING_METHODS:
        return None
    if call.func.attr.endswith("exit__"):  # of a lock or a transaction, for all we know
        kind = library.OPENERS.get(str(method.type_of(call.func.value)))
        if kind is None or kind is library.KINDS["result"] or not kind.exit_closes:
            return None
    return method.own_field(call.func.value)
