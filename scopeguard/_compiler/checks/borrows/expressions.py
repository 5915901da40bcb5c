"""Evaluates an expression to its loans, noting each use on the way."""

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from scopeguard._compiler.checks.borrows import places
from scopeguard._compiler.checks.borrows.acquisitions import opened_by
from scopeguard._compiler.checks.borrows.arguments import (
    Argument,
    Invocation,
    defaults_of,
    unpacked,
)
from scopeguard._compiler.checks.borrows.calls import invoke
from scopeguard._compiler.checks.borrows.conditions import assume
from scopeguard._compiler.checks.borrows.frame import Frame
from scopeguard._compiler.checks.borrows.loans import (
    ENTRY,
    ITEM,
    RESULT,
    Hop,
    Loan,
    Resource,
    Value,
    bare,
    either,
    inside,
    through,
    together,
)
from scopeguard._compiler.checks.borrows.operations import (
    attribute,
    awaited,
    elements,
    indexed,
    operate,
    path_below,
)
from scopeguard._compiler.checks.borrows.project_calls import closure
from scopeguard._compiler.checks.borrows.trace import Handover
from scopeguard._compiler.semantic.values import has_role, is_super
from scopeguard._compiler.syntax.expressions import constant

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def evaluate(frame: Frame, node: ast.expr | None) -> Value:
    if node is None or not (frame.state.values or frame.has_collected):
        return ()  # with no loan in any variable, no expression has one
    try:
        return _EVALUATORS.get(type(node), _operands)(frame, node)
    except RecursionError:
        return ()  # what lies deeper than the stack allows is not checked


def bind(frame: Frame, target: ast.expr, value: Value, node: ast.AST) -> None:
    """Assign to a target of any form."""
    if not (value or frame.state.values or frame.state.known):
        return
    if isinstance(target, (ast.Tuple, ast.List)):
        made = elements(frame, tuple(loan for loan in value if loan.holder or not loan.path), node)
        is_counted = True  # what follows a star is counted from the end, which we cannot see
        for position, part in enumerate(target.elts):
            is_counted &= not isinstance(part, ast.Starred)
            given = made + through(value, Hop("item", position)) if is_counted else ()
            bind(frame, part.value if isinstance(part, ast.Starred) else part, given, node)
        return
    if isinstance(target, ast.Subscript):
        evaluate(frame, target.slice)
        own = bare(evaluate(frame, target.value))
        operate(frame, own, "[]", target)
        # `out[i] = view` copies when `out` is an array, so only a named key counts as a store.
        is_named = isinstance(constant(target.slice), str)
        is_copied = not is_named and any(loan.has("memory") for loan in value)
        if own or is_copied or isinstance(target.slice, (ast.Slice, ast.Tuple)):
            operate(frame, bare(value), "+", node)
            return
    elif isinstance(target, ast.Attribute):
        for loan in bare(evaluate(frame, target.value)):
            if loan.kind.attributes.get("*", "attribute") != "attribute":  # a column of a view
                frame.use(loan, target)
                return
            if loan.has("model") and target.attr in loan.kind.attributes:
                frame.lend((loan,), target)
        if f"sys.{target.attr}" in frame.state.values:
            frame.set(frame.namespace.dotted(target) or "", ())
    places.assign(frame, target, value, node)


def _name(frame: Frame, node: ast.Name) -> Value:
    value = frame.state.get(node.id)
    bindings = frame.namespace.scope.lookup(node.id)
    if len(bindings) == 1 and bindings[0].kind == "definition":
        return value + closure(frame, frame.namespace.inner(bindings[0].node), node)
    return value


def _attribute(frame: Frame, node: ast.Attribute) -> Value:
    holder, value = node.value, evaluate(frame, node.value)
    if frame.has_collected and isinstance(holder, ast.Call):
        kind = opened_by(frame.namespace, holder)
        if kind and kind.collector_ends and node.attr in kind.attributes:
            value = (Loan(Resource(holder), holder, kind, ended=holder),)  # at once
    if f"sys.{node.attr}" in frame.state.values:  # a standard stream that a block has taken
        value = frame.state.get(frame.namespace.dotted(node) or "")
        return tuple(loan for loan in value if loan.ended)
    return value and attribute(frame, value, node.attr, node)


def _subscript(frame: Frame, node: ast.Subscript) -> Value:
    value = evaluate(frame, node.value)
    evaluate(frame, node.slice)
    return value and indexed(frame, value, node.slice, node)


def _call(frame: Frame, node: ast.Call) -> Value:
    function, namespace = node.func, frame.namespace
    callee: Value = ()
    receiver: Value = ()
    if isinstance(function, ast.Attribute):
        receiver = evaluate(frame, function.value)
        if namespace.self_name and is_super(namespace, function.value):
            receiver = frame.state.get(namespace.self_name)
    elif isinstance(function, ast.Name):
        callee = frame.state.get(function.id)
    else:
        callee = evaluate(frame, function)
    call = Invocation(node, function, callee, receiver, list(_arguments(frame, node)))
    if len(node.args) > 1 and call.passed and has_role(namespace, node, "expects_failure"):
        return ()
    return invoke(frame, call)


def _arguments(frame: Frame, node: ast.Call) -> Iterator[Argument]:
    position: int | None = 0
    for each in node.args:
        if isinstance(each, ast.Starred):
            value = evaluate(frame, each.value)
            elements(frame, value, each)
            yield from (Argument(None, each, ()), *unpacked(each, value, position))
            position = None
        else:
            yield Argument(position, each, evaluate(frame, each))
            position = None if position is None else position + 1
    for keyword in node.keywords:
        value = evaluate(frame, keyword.value)
        yield Argument(keyword.arg, keyword.value, value if keyword.arg else ())
        yield from () if keyword.arg else unpacked(keyword.value, value)


def _sequence(frame: Frame, node: ast.Tuple | ast.List | ast.Set) -> Value:
    result: list[Loan] = []
    is_ordered = not isinstance(node, ast.Set)
    for position, element in enumerate(node.elts):
        if isinstance(element, ast.Starred):
            value, is_ordered = elements(frame, evaluate(frame, element.value), element), False
        else:
            value = evaluate(frame, element)
        result += value and inside(value, Hop("item", position if is_ordered else None))
    return together(result)


def _dictionary(frame: Frame, node: ast.Dict) -> Value:
    result: list[Loan] = []
    for key, entry in zip(node.keys, node.values, strict=True):
        evaluate(frame, key)
        if value := evaluate(frame, entry):
            result += inside(value if key else through(value, ENTRY), Hop("entry", constant(key)))
    return together(result)


def _binary(frame: Frame, node: ast.BinOp) -> Value:
    chain = [node]
    while isinstance(chain[-1].left, ast.BinOp):  # without recursion: sums can be very long
        chain.append(chain[-1].left)
    result = evaluate(frame, chain[-1].left)
    for each in reversed(chain):
        right = evaluate(frame, each.right)
        if result or right:
            result = together(combine(frame, each, result, right))
    return result


def combine(frame: Frame, node: ast.BinOp, left: Value, right: Value) -> Value:
    operate(frame, bare(left + right), "+", node)
    template = constant(node.left)
    if isinstance(node.op, ast.Mod) and isinstance(template, str) and template.startswith("%s"):
        return path_below(frame, bare(right) + through(right, Hop("item", 0)), template[2:], node)
    if isinstance(node.op, ast.Div):
        return path_below(frame, left, "/", node)
    if isinstance(node.op, ast.Add):
        below = path_below(frame, left, _text(frame, node.right), node)
        return below + inside(through(left + right, ITEM), ITEM)
    return inside(through(left + right, ENTRY), ENTRY) if isinstance(node.op, ast.BitOr) else ()


def _text(frame: Frame, node: ast.expr) -> object:
    """How a part of a path begins."""
    node = node.values[0] if isinstance(node, ast.JoinedStr) and node.values else node
    node = node.value if isinstance(node, ast.FormattedValue) else node
    return "/" if frame.namespace.dotted(node) in ("os.sep", "os.path.sep") else constant(node)


def _formatted(frame: Frame, node: ast.JoinedStr) -> Value:
    parts = [
        evaluate(frame, each.value if isinstance(each, ast.FormattedValue) else each)
        for each in node.values
    ]
    if len(parts) < 2 or not parts[0]:
        return tuple(loan for part in parts[:1] for loan in part if loan.has("path"))
    rest = _text(frame, node.values[1])
    return path_below(frame, parts[0], rest, node) if str(rest)[:1] in "/\\." else ()


def _compare(frame: Frame, node: ast.Compare) -> Value:
    left = evaluate(frame, node.left)
    for op, operand in zip(node.ops, node.comparators, strict=True):
        right = evaluate(frame, operand)
        if isinstance(op, (ast.In, ast.NotIn)):
            operate(frame, right, "__contains__", node)
        elif not isinstance(op, (ast.Is, ast.IsNot)):
            operate(frame, tuple(loan for loan in left + right if loan.has("memory")), "+", node)
        left = right
    return ()


def _unary(frame: Frame, node: ast.UnaryOp) -> Value:
    value = evaluate(frame, node.operand)
    return () if isinstance(node.op, ast.Not) else operate(frame, bare(value), "+", node)


def _boolean(frame: Frame, node: ast.BoolOp) -> Value:
    """Each operand runs only if those before it let it."""
    goes_on, (first, *others) = isinstance(node.op, ast.And), node.values
    result, stopped = evaluate(frame, first), frame.state
    for earlier, operand in zip(node.values, others, strict=False):
        if not assume(frame, earlier, goes_on):
            break
        result = either(() if goes_on else result, evaluate(frame, operand))
        stopped = stopped.join(frame.state)
    frame.state = stopped
    return result


def _conditional(frame: Frame, node: ast.IfExp) -> Value:
    evaluate(frame, node.test)
    before, sides = frame.state, []
    for truth, side in ((True, node.body), (False, node.orelse)):
        frame.state = before
        if assume(frame, node.test, truth):
            value = evaluate(frame, side)
            sides.append(frame.state.set(node, value))
    after = sides[0].join(sides[-1]) if sides else before
    frame.state = after.set(node, ())
    return after.get(node)


def _named(frame: Frame, node: ast.NamedExpr) -> Value:
    value = evaluate(frame, node.value)
    bind(frame, node.target, value, node)
    return value


def _yield(frame: Frame, node: ast.Yield | ast.YieldFrom) -> Value:
    value, trace = evaluate(frame, node.value), frame.trace
    if isinstance(node, ast.YieldFrom):
        value = elements(frame, value, node.value)
    trace.returned += (Handover(loan, node, True) for loan in value if loan.ended)
    trace.yielded += (loan for loan in value if not loan.ended)
    held = (loan for each in frame.state.values.values() for loan in each)
    trace.suspended.update(loan.resource for loan in held if not loan.ended)
    return ()


@contextmanager
def _inner_scope(frame: Frame, node: ast.expr) -> Iterator[None]:
    """The variables of a lambda or comprehension hide ours while it is evaluated."""
    outer, frame.namespace = frame.namespace, frame.namespace.inner(node)
    hidden = {name: frame.state.get(name) for name in frame.namespace.scope.bindings}
    try:
        for name in hidden:
            frame.set(name, ())
        yield
    finally:
        frame.namespace = outer
        for name, value in hidden.items():
            frame.set(name, value)


def _lambda(frame: Frame, node: ast.Lambda) -> Value:
    defaults = {name: evaluate(frame, each) for name, each in defaults_of(node.args).items()}
    with frame.rehearsal() as needed, _inner_scope(frame, node):
        for name in frame.namespace.mentions.intersection(frame.state.values):
            frame.captured.setdefault(name, set()).add(node)
        for name, value in defaults.items():
            frame.set(name, value)
        result = evaluate(frame, node.body)
    return frame.made(needed, "function", node) + inside(result, RESULT)


def _comprehension(frame: Frame, node: Comprehension) -> Value:
    source = evaluate(frame, node.generators[0].iter)
    if not isinstance(node, ast.GeneratorExp):
        return _produce(frame, node, source)
    with frame.rehearsal() as needed:
        items = _produce(frame, node, source)
    return frame.made(needed, "generator", node) + items


def _produce(frame: Frame, node: Comprehension, source: Value) -> Value:
    before = frame.state
    with _inner_scope(frame, node):
        for clause in node.generators:
            value = source if clause is node.generators[0] else evaluate(frame, clause.iter)
            bind(frame, clause.target, elements(frame, value, clause.iter), clause.iter)
            for condition in clause.ifs:
                evaluate(frame, condition)
                assume(frame, condition, True)
        if isinstance(node, ast.DictComp):
            evaluate(frame, node.key)
            result = inside(evaluate(frame, node.value), ENTRY)
        else:
            result = inside(evaluate(frame, node.elt), ITEM)
    frame.state = before.join(frame.state)
    return result


def _operands(frame: Frame, node: ast.expr) -> Value:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.expr):
            evaluate(frame, child)
    return ()


_EVALUATORS: dict[type[ast.expr], Callable[[Frame, Any], Value]] = {
    ast.Constant: lambda frame, node: (),
    ast.Await: lambda frame, node: awaited(frame, evaluate(frame, node.value), node),
    ast.Name: _name,
    ast.Attribute: _attribute,
    ast.Subscript: _subscript,
    ast.Call: _call,
    ast.Dict: _dictionary,
    ast.BinOp: _binary,
    ast.JoinedStr: _formatted,
    ast.Compare: _compare,
    ast.UnaryOp: _unary,
    ast.BoolOp: _boolean,
    ast.IfExp: _conditional,
    ast.NamedExpr: _named,
    ast.Lambda: _lambda,
    **dict.fromkeys((ast.Tuple, ast.List, ast.Set), _sequence),
    **dict.fromkeys((ast.Yield, ast.YieldFrom), _yield),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), _comprehension),
}
