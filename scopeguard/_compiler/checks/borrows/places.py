"""Follows loans into and out of variables, attributes and containers."""

import ast
from typing import NamedTuple

from scopeguard._compiler.checks.borrows.frame import Frame
from scopeguard._compiler.checks.borrows.loans import (
    ENTRY,
    ITEM,
    Hop,
    Hops,
    Loan,
    Premises,
    Value,
    bare,
    inside,
    is_under,
    together,
)
from scopeguard._compiler.checks.borrows.trace import LoanStore
from scopeguard._compiler.semantic.namespaces import Namespace
from scopeguard._compiler.semantic.values import class_of, is_super
from scopeguard._compiler.syntax.expressions import constant


class LoanPlace(NamedTuple):
    """A variable, and the way from it to some value."""

    variable: str
    path: Hops


def place_of(frame: Frame, node: ast.expr, adding: bool = False) -> LoanPlace | None:
    """Only what is `adding` a loan needs to know the classes on the way."""
    namespace, hops = frame.namespace, []
    while not isinstance(node, ast.Name):
        match node:
            case ast.Attribute(inner, name):
                hops.append(Hop("field", name, class_of(namespace, inner) if adding else None))
            case ast.Subscript(inner, index):  # of a dictionary, unless it was made as a list
                made = (value for value, _ in namespace.sources(inner))
                is_list = any(
                    isinstance(each, ast.List | ast.ListComp | ast.BinOp) for each in made
                )
                hops.append(ITEM if is_list else Hop("entry", constant(index)))
            case ast.Call(ast.Attribute(inner, "setdefault" | "get")):
                hops.append(ENTRY)
            case _ if namespace.self_name and is_super(namespace, node):
                inner = ast.Name(namespace.self_name)
            case _:
                return None
        node = inner
    return LoanPlace(node.id, tuple(hops[::-1]))


def assign(frame: Frame, target: ast.expr, value: Value, node: ast.AST) -> None:
    """Replace what a variable, attribute or item holds."""
    place = place_of(frame, target, bool(value))
    if place is None:
        _put_out_of_sight(frame, value, node)
        return
    forget_premises(frame, place.variable)
    if not place.path and (closures := frame.captured.get(place.variable)):
        frame.change(lambda loan: loan.origin in closures)  # Python binds late
    if not value or all(hop.key is not None for hop in place.path):
        take_out(frame, place, for_good=not value)
    is_local = not place.path and not is_shared(frame.namespace, place.variable)
    _put(frame, place, value, None if is_local else node, target)


def keep(frame: Frame, holder: ast.expr, value: Value, node: ast.AST) -> None:
    """Add to what an object holds. The loans' paths start from that object."""
    if value and (place := place_of(frame, holder, adding=True)):
        _put(frame, place, value, node, holder)
    else:
        _put_out_of_sight(frame, value, node)


def _put_out_of_sight(frame: Frame, value: Value, node: ast.AST) -> None:
    """A wrapper that goes there is not collected."""
    frame.lend(tuple(loan for loan in value if loan.tie == "owns"), node)


def keep_globally(frame: Frame, value: Value, node: ast.AST, keeper: str) -> None:
    for loan in value:
        frame.trace.stores[LoanStore(loan, loan, None, node, keeper)] = None


def take_out(frame: Frame, place: LoanPlace, for_good: bool = True) -> None:
    held = frame.state.get(place.variable)
    gone = [loan for loan in held if is_under(loan.path, place.path)]
    frame.set(place.variable, tuple(loan for loan in held if loan not in gone))
    for loan in gone:
        if place.path or is_shared(frame.function, place.variable):
            frame.trace.replaced.add(loan.resource)
        if for_good:
            frame.trace.taken_out.add((place.variable, loan.resource))


def put_to_work(frame: Frame, holder: ast.expr | None, loan: Loan) -> None:
    """An object goes to code that may use the loan that it holds."""
    if isinstance(holder, ast.Name) and not loan.ended:
        frame.trace.put_to_work.add((holder.id, loan.resource))


def _put(
    frame: Frame, place: LoanPlace, value: Value, node: ast.AST | None, text: ast.expr
) -> None:
    held = frame.state.get(place.variable)
    ends_with_it = {loan.resource for loan in bare(held)}  # as in `connection.hook = lambda: ...`
    for given in value if node else ():
        stored = given if place.path or not given.path else given._replace(path=given.path[1:])
        for loan in inside((given,), *place.path):
            if node and loan.resource not in ends_with_it:
                frame.trace.stores[LoanStore(loan, stored, place.variable, node, text)] = None
    frame.set(place.variable, together(held + inside(value, *place.path)))


def forget_premises(frame: Frame, variable: str) -> None:
    def kept(premises: Premises) -> Premises:
        return frozenset(each for each in premises if variable not in each.names)

    if frame.state.known:
        frame.state = frame.state._replace(known=kept(frame.state.known))
    for holder, value in frame.state.values.items():
        if any(loan.only_if for loan in value):
            frame.set(holder, together(loan._replace(only_if=kept(loan.only_if)) for loan in value))


def is_shared(function: Namespace, variable: str) -> bool:
    """Whether the variable belongs to the module or to an enclosing function."""
    return function.scope.owner(variable) is not function.scope


def is_imported(function: Namespace, variable: str) -> bool:
    return any(binding.kind == "import" for binding in function.scope.lookup(variable))


def callers_variable(frame: Frame, variable: str) -> str | None:
    """The parameter or shared variable whose object a variable refers to, or refers into."""
    function = frame.function
    bindings = function.scope.lookup(variable)
    if is_shared(function, variable) or is_imported(function, variable):
        return variable
    signature = getattr(function.node, "args", None)
    if signature and any(each.node in (signature.vararg, signature.kwarg) for each in bindings):
        return None  # each call has a new one
    if all(each.kind == "parameter" or isinstance(each.node, ast.AugAssign) for each in bindings):
        return variable
    for binding in bindings[:2]:
        source = place_of(frame, binding.value) if binding.value else None
        if source and source.variable != variable:
            kinds = {each.kind for each in function.scope.lookup(source.variable)}
            if is_shared(function, source.variable) or "parameter" in kinds:
                return source.variable
    return None
