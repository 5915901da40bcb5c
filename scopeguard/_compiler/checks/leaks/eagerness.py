"""Whether an expression is finished with a resource once it has been evaluated.

A fix may close a resource that nothing closed before only where this holds.
"""

import ast

from scopeguard._compiler.checks.leaks.evaluation import is_captured, is_guess
from scopeguard._compiler.library import Kind, covers
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.semantic.namespaces import Namespace, namespace_of
from scopeguard._compiler.semantic.values import rows_of

_EAGER_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp)
# Each of these always evaluates all of its parts, from left to right.
_STRAIGHT = (ast.Call, ast.keyword, ast.Attribute, ast.Subscript, ast.BinOp, ast.Tuple, ast.List)


def is_consumed(module: Module, value: ast.expr, kind: Kind) -> bool:
    """Whether what surrounds a value uses it at once, and gives nothing that still needs it."""
    parent = module.parent(value)
    match parent:
        case ast.For(iter=iterated):
            return iterated is value
        case ast.comprehension(iter=iterated) if iterated is value:
            whole = module.parent(parent)
            if isinstance(whole, ast.GeneratorExp):
                return is_consumed(module, whole, _kind(module, "iterator"))
            return True
        case ast.Attribute(attr=method):
            call = module.parent(parent)
            is_called = isinstance(call, ast.Call) and call.func is parent
            is_eager = method in kind.needs and method not in kind.gives and method != "__enter__"
            return is_called and is_eager
        case ast.keyword(keyword):
            return _is_consumed_by(module, module.parent(parent), keyword, kind)
        case ast.Call(_, arguments) if value in arguments:
            is_hidden = any(isinstance(each, ast.Starred) for each in arguments)
            return not is_hidden and _is_consumed_by(module, parent, arguments.index(value), kind)
    return False


def _is_consumed_by(module: Module, call: ast.AST, slot: int | str | None, kind: Kind) -> bool:
    if not isinstance(call, ast.Call):
        return False
    rows = rows_of(namespace_of(module, call), call)
    if isinstance(call.func, ast.Attribute) and isinstance(call.func.value, ast.Constant):
        return call.func.attr == "join"
    if any(each.arg is None for each in call.keywords):
        return False  # an option may make it lazy
    rows = [row for row in rows if not is_guess(row)]
    fitting = [row for row in rows if row.trait is None or row.trait in kind.traits]
    for row in fitting:
        if covers(row.wraps | row.owns | row.keeps | row.runs | row.returns, slot):
            return row.gives == "iterator" and is_consumed(module, call, _kind(module, row.gives))
    return any(covers(row.reads, slot) or row.special for row in fitting)


def _kind(module: Module, name: str) -> Kind:
    return module.project.library.kind(name)


def statement_led_by(module: Module, call: ast.Call) -> ast.stmt | None:
    """The statement that always makes this call, once, before it does anything else."""
    child: ast.AST = call
    for parent in module.ancestors(call):
        if isinstance(parent, ast.stmt):
            is_value = child in (getattr(parent, "value", None), getattr(parent, "iter", None))
            target = parent.target if isinstance(parent, ast.AugAssign) else None
            return parent if is_value and isinstance(target, ast.Name | None) else None
        if isinstance(parent, ast.comprehension):
            if child is not parent.iter:
                return None
        elif isinstance(parent, (*_EAGER_COMPREHENSIONS, ast.GeneratorExp)):
            if child is not parent.generators[0]:
                return None
        elif isinstance(parent, _STRAIGHT):
            parts = list(ast.iter_child_nodes(parent))
            earlier = parts[: parts.index(child)]
            if not all(_is_quiet(module, each) for each in earlier):
                return None
            if _may_change(module, call, earlier):
                return None
        else:
            return None
        child = parent
    return None


def _may_change(module: Module, call: ast.Call, earlier: list[ast.AST]) -> bool:
    """Whether a call's arguments may rebind what these expressions read."""
    namespace, parts = namespace_of(module, call), list(ast.walk(call))
    if any(isinstance(each, ast.NamedExpr) for each in parts):
        return True
    read = (node for each in earlier for node in ast.walk(each))
    if not any(_can_be_rebound(namespace, each) for each in read):
        return False
    calls = (each for each in parts if isinstance(each, ast.Call))
    return any(all(map(is_guess, rows_of(namespace, each))) for each in calls) or any(
        isinstance(each, (ast.Await, ast.Yield, ast.YieldFrom)) for each in parts
    )


def _can_be_rebound(namespace: Namespace, node: ast.AST) -> bool:
    if not isinstance(node, ast.Name):
        return namespace.own_field(node) is not None
    if namespace.scope.owner(node.id) is namespace.scope:
        return is_captured(namespace, node.id)
    return not (namespace.dotted(node) or namespace.definition(node))


def _is_quiet(module: Module, node: ast.AST) -> bool:
    """Whether it makes no difference if this is evaluated a little later."""
    if isinstance(node, ast.Attribute):
        namespace, call = namespace_of(module, node), module.parent(node)
        if field := namespace.own_field(node):
            method = namespace.outer.method(field)
            return not (method and method.decorators)
        is_callee = isinstance(call, ast.Call) and call.func is node
        return is_callee and (bool(namespace.dotted(node)) or _is_quiet(module, node.value))
    if isinstance(node, ast.keyword):
        return node.arg is not None and _is_quiet(module, node.value)
    return isinstance(node, (ast.Name, ast.Constant, ast.operator))
