"""Where a value may come from, for a rewrite that wants evidence and confirms it when it runs.

`values` says what a value is where all the code agrees. This lists the places that have a say, so
that one of them can be enough.
"""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from scopeguard._compiler.semantic.bindings import Binding, target_names
from scopeguard._compiler.semantic.namespaces import Given, Namespace, namespace_of
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.semantic.values import PASS_THROUGH, alternatives, callee_of
from scopeguard._compiler.syntax.expressions import index_parts
from scopeguard._compiler.syntax.statements import FUNCTIONS, WITHS

_MOST = 100  # so that a name with many bindings costs no more at each of its many uses


class ValueOrigin(NamedTuple):
    node: ast.expr
    home: Namespace  # where it is written; a quoted annotation is in no tree
    is_annotation: bool = False
    depth: int = 0  # 1 where the value is an item of this, 2 for an item of an item

    def at(self, node: ast.expr, deeper: int = 0) -> "ValueOrigin":
        return self._replace(node=node, depth=self.depth + deeper)


StepBack = Callable[[ValueOrigin], Iterable[ValueOrigin]]


def origins(namespace: Namespace, value: ast.expr, *steps: StepBack) -> Iterator[ValueOrigin]:
    """The value, and all that `steps` lead back to from it, nearest first."""
    found = [ValueOrigin(value, namespace)]
    seen = set(found)
    for origin in found:
        yield origin
        for step in steps:
            for earlier in islice(step(origin), _MOST - len(found)):
                if earlier not in seen:
                    seen.add(earlier)
                    found.append(earlier)


def sole_sources(origin: ValueOrigin) -> Iterator[ValueOrigin]:
    """One step back, where the value can have come from nowhere else, and has only one type."""
    found = list(_nearest(origin))
    is_union = sum(each.is_annotation for each in found) > 1
    return (each for each in found if not (is_union and each.is_annotation))


def _nearest(origin: ValueOrigin) -> Iterator[ValueOrigin]:
    home = origin.home
    match None if origin.is_annotation else origin.node:
        case ast.Await(value) | ast.NamedExpr(value=value):
            yield origin.at(value)
        case ast.Name(name) if len(bindings := home.scope.lookup(name)) == 1:
            yield from _given(origin, _given_by(home, bindings[0]))
        case ast.Call(callee) if function := callee_of(home, callee):
            returns = getattr(function.node, "returns", None)
            yield from _given(origin, Given(None, returns, function.outer))


def possible_sources(origin: ValueOrigin) -> Iterator[ValueOrigin]:
    """One step back along any path. Attributes and methods are matched by their names alone."""
    node, home = origin.node, origin.home
    if origin.is_annotation:
        if origin.depth and isinstance(node, ast.Subscript):  # `list[Row]`
            for argument in index_parts(node.slice):
                yield from _given(origin.at(argument, -1), Given(None, argument, home))
        return
    yield from _nearest(origin)
    match node:
        case ast.Name(name):
            for binding in home.scope.lookup(name)[:_MOST]:
                yield from _given(origin, _given_by(home, binding))
                yield from _taken(origin._replace(home=home.at(binding.scope)), name, binding.node)
        case ast.Attribute(_, name) | ast.Call(ast.Attribute(_, name)):
            for given in _attributes(home.top).get(name, ()):
                yield from _given(origin, given)
        case ast.IfExp(_, first, second):
            yield from map(origin.at, (first, second))
        case ast.BoolOp(_, operands):
            yield from map(origin.at, operands)
        case ast.Subscript(whole, index) if not isinstance(index, ast.Slice):
            yield origin.at(whole, 1)
        case ast.Tuple(members) | ast.List(members) if origin.depth:
            yield from (origin.at(member, -1) for member in members)
    if isinstance(node, ast.Call) and node.args and home.dotted(node.func) in PASS_THROUGH:
        yield origin.at(node.args[0])


def assigned_pairs(statement: ast.Assign | ast.AnnAssign) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Each target with its value, looking inside `a, b = x, y`."""
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    pairs = [(target, statement.value) for target in targets if statement.value]
    for target, value in pairs:
        match target, value:
            case ast.Tuple(names) | ast.List(names), ast.Tuple(parts) if _line_up(names, parts):
                pairs += zip(names, parts, strict=True)
            case _:
                yield target, value


def _line_up(targets: list[ast.expr], values: list[ast.expr]) -> bool:
    has_star = any(isinstance(each, ast.Starred) for each in (*targets, *values))
    return len(targets) == len(values) and not has_star


def _given_by(namespace: Namespace, binding: Binding) -> Given:
    return Given(binding.value, binding.annotation, namespace.at(binding.scope))


def _given(origin: ValueOrigin, given: Given) -> Iterator[ValueOrigin]:
    for node, home in alternatives(given.home, given.annotation) if given.annotation else ():
        yield ValueOrigin(node, home, True, origin.depth)
    if given.value:
        yield ValueOrigin(given.value, given.home, False, origin.depth)


def _taken(origin: ValueOrigin, name: str, binder: ast.AST) -> Iterator[ValueOrigin]:
    """What a `with` enters for the name, or what a loop or an unpacking takes it out of."""

    def binds(target: ast.expr | None) -> bool:
        return target is not None and any(each.id == name for each in target_names(target))

    if isinstance(binder, WITHS):
        yield from (origin.at(i.context_expr) for i in binder.items if binds(i.optional_vars))
    elif isinstance(binder, ast.For):
        # Of a pair, it is the second that is an item: so it is for `enumerate` and `items()`.
        if all(map(binds, getattr(binder.target, "elts", [])[-1:])):
            yield origin.at(binder.iter, 1)
    elif isinstance(binder, ast.Assign):
        for target, value in assigned_pairs(binder):
            if binds(target):
                yield origin.at(value, not isinstance(target, ast.Name))


@summary({})
def calls_by_callee(top: Namespace) -> dict[Namespace | None, list[tuple[ast.Call, Namespace]]]:
    """The module's calls of each of the project's functions, with where they are written."""
    found = defaultdict(list)
    for call in top.module.nodes(ast.Call):
        home = namespace_of(top.module, call)
        found[callee_of(home, call.func)].append((call, home))
    return found


@summary({})
def _attributes(top: Namespace) -> dict[str, list[Given]]:
    """What the module gives to each attribute, and what each method or property says it returns."""
    module, found = top.module, defaultdict(list)
    for scope in (each for each in module.scopes.values() if each.is_class):
        for name, bindings in scope.bindings.items():
            for binding in bindings:
                given = _given_by(top, binding)
                if isinstance(binding.node, FUNCTIONS):
                    given = given._replace(annotation=binding.node.returns)
                found[name].append(given)
    for assignment in module.nodes(ast.Assign):
        for target, value in assigned_pairs(assignment):
            if isinstance(target, ast.Attribute):
                found[target.attr].append(Given(value, None, namespace_of(module, value)))
    for each in module.nodes(ast.AnnAssign):
        if isinstance(each.target, ast.Attribute):
            home = namespace_of(module, each)
            found[each.target.attr].append(Given(each.value, each.annotation, home))
    return found
