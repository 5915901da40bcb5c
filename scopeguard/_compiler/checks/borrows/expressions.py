"""Evaluates an expression to its loans, noting each use on the way."""

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from scopeguard._compiler.checks.borrows import library, stores
from scopeguard._compiler.checks.borrows.arguments import Argument, Call, defaults_of, unpacked
from scopeguard._compiler.checks.borrows.calls import invoke
from scopeguard._compiler.checks.borrows.conditions import assume, known_truth
from scopeguard._compiler.checks.borrows.frame import Frame
from scopeguard._compiler.checks.borrows.loans import (
    ENTRY,
    ITEM,
    RESULT,
    Step,
    Value,
    bare,
    derived,
    inside,
    join,
    through,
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

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def evaluate(frame: Frame, node: ast.expr | None) -> Value:
    if node is None or not frame.variables.values:
        return ()  # with no loan in any variable, no expression has one
    try:
        return _EVALUATORS.get(type(node), _operands)(frame, node)
    except RecursionError:
        return ()  # what lies deeper than the stack allows is not checked


def bind(frame: Frame, target: ast.expr, value: Value, node: ast.AST) -> None:
    """Assign to a target of any form."""
    if not value and not frame.variables.values:
        return
    if isinstance(target, (ast.Tuple, ast.List)):
        _unpack(frame, target.elts, value, node)
        return
    if isinstance(target, ast.Name):
        if frame.namespace is not frame.function or frame.is_deferring:
            frame.variables.set(target.id, value)
            return
    elif isinstance(target, ast.Subscript):
        evaluate(frame, target.slice)
        own = bare(evaluate(frame, target.value))
        operate(frame, own, "[]", target)
        if own or _takes_a_copy(target, value):
            operate(frame, bare(value), "+", node)
            return
    elif isinstance(target, ast.Attribute):
        for loan in bare(evaluate(frame, target.value)):
            if loan.kind.attributes.get("*", "attribute") != "attribute":  # a column of a view
                frame.use(loan, target)
                return
    stores.assign(frame, target, value, node)


def _takes_a_copy(target: ast.Subscript, value: Value) -> bool:
    """`out[i] = view` copies when `out` is an array, so only a named key counts as a store."""
    is_memory = any("memory" in loan.kind.traits for loan in bare(value))
    is_named = isinstance(stores.constant_key(target.slice), str)
    return isinstance(target.slice, (ast.Slice, ast.Tuple)) or (is_memory and not is_named)


def _unpack(frame: Frame, targets: list[ast.expr], value: Value, node: ast.AST) -> None:
    made = elements(frame, tuple(loan for loan in value if loan.holder or not loan.path), node)
    for position, target in enumerate(targets):
        if isinstance(target, ast.Starred):
            # What follows a star is counted from the end, which we cannot see.
            bind(frame, target.value, (), node)
            for later in targets[position + 1 :]:
                bind(frame, later, (), node)
            return
        bind(frame, target, join(made, through(value, Step("item", position))), node)


def _name(frame: Frame, node: ast.Name) -> Value:
    value = frame.variables.get(node.id)
    bindings = frame.namespace.scope.lookup(node.id)
    if len(bindings) == 1 and bindings[0].kind == "definition":
        owner = frame.namespace.at(bindings[0].scope)
        return join(value, closure(frame, owner.inner(bindings[0].node), node))
    return value


def _attribute(frame: Frame, node: ast.Attribute) -> Value:
    value = evaluate(frame, node.value)
    return value and attribute(frame, value, node.attr, node)


def _subscript(frame: Frame, node: ast.Subscript) -> Value:
    value = evaluate(frame, node.value)
    evaluate(frame, node.slice)
    return value and indexed(frame, value, node.slice, node)


def _call(frame: Frame, node: ast.Call) -> Value:
    function = node.func
    callee: Value = ()
    receiver: Value = ()
    if isinstance(function, ast.Attribute):
        receiver = evaluate(frame, function.value)
        if (
            isinstance(function.value, ast.Call)
            and getattr(function.value.func, "id", "") == "super"
        ):
            receiver = frame.variables.get(frame.namespace.self_name or "")
    elif isinstance(function, ast.Name):
        callee = frame.variables.get(function.id)
    else:
        callee = evaluate(frame, function)
    deliberate = len(node.args) > 1 and frame.namespace.is_listed(function, library.EXPECTS_FAILURE)
    frame.expecting_failure += deliberate
    try:
        return invoke(frame, Call(node, function, callee, receiver, _arguments(frame, node)))
    finally:
        frame.expecting_failure -= deliberate


def _arguments(frame: Frame, node: ast.Call) -> list[Argument]:
    arguments = []
    position: int | None = 0
    for each in node.args:
        if isinstance(each, ast.Starred):
            value = evaluate(frame, each.value)
            elements(frame, value, each)
            arguments += [Argument(None, each, ()), *unpacked(each, value, position)]
            position = None
        else:
            arguments.append(Argument(position, each, evaluate(frame, each)))
            position = None if position is None else position + 1
    for keyword in node.keywords:
        value = evaluate(frame, keyword.value)
        if keyword.arg is None:
            arguments += [Argument(None, keyword.value, ()), *unpacked(keyword.value, value)]
        else:
            arguments.append(Argument(keyword.arg, keyword.value, value))
    return arguments


def _sequence(frame: Frame, node: ast.Tuple | ast.List | ast.Set) -> Value:
    result: Value = ()
    ordered = not isinstance(node, ast.Set)
    for position, element in enumerate(node.elts):
        if isinstance(element, ast.Starred):
            value, ordered = elements(frame, evaluate(frame, element.value), element), False
        else:
            value = evaluate(frame, element)
        if value:
            result = join(result, inside(value, Step("item", position if ordered else None)))
    return result


def _dictionary(frame: Frame, node: ast.Dict) -> Value:
    result: Value = ()
    for key, entry in zip(node.keys, node.values, strict=True):
        evaluate(frame, key)
        value = evaluate(frame, entry)
        held = value if key else through(value, ENTRY)
        result = join(result, inside(held, Step("entry", stores.constant_key(key))))
    return result


def _binary(frame: Frame, node: ast.BinOp) -> Value:
    chain = [node]
    while isinstance(chain[-1].left, ast.BinOp):  # without recursion: sums can be very long
        chain.append(chain[-1].left)
    result = evaluate(frame, chain[-1].left)
    for each in reversed(chain):
        right = evaluate(frame, each.right)
        if result or right:
            result = combine(frame, each.left, result, each.op, right, each)
    return result


def combine(
    frame: Frame, left_node: ast.expr, left: Value, op: ast.operator, right: Value, node: ast.AST
) -> Value:
    operate(frame, bare(left + right), "+", node)
    if isinstance(op, ast.Mod) and str(stores.constant_key(left_node)).startswith("%s"):
        return path_below(join(bare(right), through(right, Step("item", 0))), node)
    if isinstance(op, ast.Div):
        return path_below(left, node)
    if isinstance(op, ast.Add):
        return join(path_below(left, node), inside(through(left + right, ITEM), ITEM))
    return inside(through(left + right, ENTRY), ENTRY) if isinstance(op, ast.BitOr) else ()


def _formatted(frame: Frame, node: ast.JoinedStr) -> Value:
    parts = [
        evaluate(frame, part.value if isinstance(part, ast.FormattedValue) else part)
        for part in node.values
    ]
    rest = stores.constant_key(node.values[1]) if len(node.values) > 1 else None
    is_path = rest is None or str(rest).startswith(("/", "\\"))
    return path_below(parts[0], node) if parts and is_path else ()


def _compare(frame: Frame, node: ast.Compare) -> Value:
    left = evaluate(frame, node.left)
    for op, operand in zip(node.ops, node.comparators, strict=True):
        right = evaluate(frame, operand)
        if isinstance(op, (ast.In, ast.NotIn)):
            operate(frame, right, "__contains__", node)
        elif not isinstance(op, (ast.Is, ast.IsNot)):
            arrays = tuple(loan for loan in bare(left + right) if "memory" in loan.kind.traits)
            operate(frame, arrays, "+", node)
        left = right
    return ()


def _unary(frame: Frame, node: ast.UnaryOp) -> Value:
    value = evaluate(frame, node.operand)
    return () if isinstance(node.op, ast.Not) else operate(frame, bare(value), "+", node)


def _boolean(frame: Frame, node: ast.BoolOp) -> Value:
    """Each operand runs only if those before it let it."""
    variables, passes = frame.variables, isinstance(node.op, ast.And)
    mark = variables.mark()
    result: Value = ()
    for operand in node.values:
        value = evaluate(frame, operand)
        if not passes or operand is node.values[-1]:
            result = join(result, value)
        assume(frame, operand, passes)
    variables.merge([variables.rewind(mark), {}])
    return result


def _conditional(frame: Frame, node: ast.IfExp) -> Value:
    evaluate(frame, node.test)
    result: Value = ()
    for truth, side in ((True, node.body), (False, node.orelse)):
        if known_truth(frame, node.test) in (truth, None):
            mark = frame.variables.mark()
            assume(frame, node.test, truth)
            result = join(result, evaluate(frame, side))
            frame.variables.rewind(mark)
    return result


def _named(frame: Frame, node: ast.NamedExpr) -> Value:
    value = evaluate(frame, node.value)
    bind(frame, node.target, value, node)
    return value


def _await(frame: Frame, node: ast.Await) -> Value:
    return awaited(frame, evaluate(frame, node.value), node)


def _yield(frame: Frame, node: ast.Yield | ast.YieldFrom) -> Value:
    value = evaluate(frame, node.value)
    if isinstance(node, ast.YieldFrom):
        value = elements(frame, value, node.value)
    frame.hand_out(tuple(loan for loan in value if loan.dead), node, "yielded")
    stores.note_suspended(frame)
    frame.yielded = join(frame.yielded, tuple(loan for loan in value if not loan.dead))
    return ()


@contextmanager
def _inner_scope(frame: Frame, node: ast.expr) -> Iterator[None]:
    """The variables of a lambda or comprehension hide ours while it is evaluated."""
    outer, frame.namespace = frame.namespace, frame.namespace.inner(node)
    hidden = {name: frame.variables.get(name) for name in frame.namespace.scope.bindings}
    try:
        for name in hidden:
            frame.variables.set(name, ())
        yield
    finally:
        frame.namespace = outer
        for name, value in hidden.items():
            frame.variables.set(name, value)


def _lambda(frame: Frame, node: ast.Lambda) -> Value:
    defaults = {name: evaluate(frame, each) for name, each in defaults_of(node.args).items()}
    with _inner_scope(frame, node), frame.deferring() as needed:
        for name, value in defaults.items():
            frame.variables.set(name, value)
        result = evaluate(frame, node.body)
    return join(derived(needed, "function", node), inside(result, RESULT))


def _comprehension(frame: Frame, node: Comprehension) -> Value:
    source = evaluate(frame, node.generators[0].iter)
    with _inner_scope(frame, node):
        if not isinstance(node, ast.GeneratorExp):
            return _produce(frame, node, source)
        with frame.deferring() as needed:
            items = _produce(frame, node, source)
    return join(derived(needed, "generator", node), items)


def _produce(frame: Frame, node: Comprehension, source: Value) -> Value:
    for clause in node.generators:
        value = source if clause is node.generators[0] else evaluate(frame, clause.iter)
        bind(frame, clause.target, elements(frame, value, clause.iter), clause.iter)
        for condition in clause.ifs:
            evaluate(frame, condition)
            for name in frame.namespace.scope.bindings:
                assume(frame, condition, True, only=name)
    if isinstance(node, ast.DictComp):
        evaluate(frame, node.key)
        return inside(evaluate(frame, node.value), ENTRY)
    return inside(evaluate(frame, node.elt), ITEM)


def _operands(frame: Frame, node: ast.expr) -> Value:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.expr):
            evaluate(frame, child)
    return ()


_EVALUATORS: dict[type[ast.expr], Callable[[Frame, Any], Value]] = {
    ast.Constant: lambda frame, node: (),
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
    ast.Await: _await,
    ast.Lambda: _lambda,
    **dict.fromkeys((ast.Tuple, ast.List, ast.Set), _sequence),
    **dict.fromkeys((ast.Yield, ast.YieldFrom), _yield),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), _comprehension),
}
