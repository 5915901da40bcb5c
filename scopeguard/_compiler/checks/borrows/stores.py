"""Follows loans into attributes and containers, and judges whether the holder outlives them."""

import ast
from typing import NamedTuple

from scopeguard._compiler.checks.borrows.classes import is_needed_after_construction
from scopeguard._compiler.checks.borrows.frame import Frame, Store
from scopeguard._compiler.checks.borrows.loans import (
    ENTRY,
    ITEM,
    Loan,
    Path,
    Step,
    Value,
    bare,
    inside,
    is_under,
    join,
)
from scopeguard._compiler.checks.borrows.names import Namespace

_LONGEST_PLACE = 40


class Place(NamedTuple):
    """A variable, and the way from it to some value."""

    variable: str
    path: Path


def place_of(namespace: Namespace, expression: ast.expr) -> Place | None:
    steps: list[Step] = []
    while not isinstance(expression, ast.Name):
        if isinstance(expression, ast.Attribute):
            steps.append(Step("field", expression.attr, namespace.class_of(expression.value)))
            expression = expression.value
        elif isinstance(expression, ast.Subscript):
            steps.append(subscript_step(namespace, expression))
            expression = expression.value
        elif isinstance(expression, ast.Call) and isinstance(expression.func, ast.Attribute):
            if expression.func.attr not in ("setdefault", "get"):
                return None
            steps.append(ENTRY)
            expression = expression.func.value
        elif isinstance(expression, ast.Call) and namespace.self_name:
            is_super = namespace.qualified(expression.func) == "builtins.super"
            return Place(namespace.self_name, tuple(steps[::-1])) if is_super else None
        else:
            return None
    return Place(expression.id, tuple(steps[::-1]))


def subscript_step(namespace: Namespace, subscript: ast.Subscript) -> Step:
    """What is stored into by subscript is taken for a dictionary, unless it was made as a list."""
    sources = namespace.sources(subscript.value)
    if any(isinstance(value, (ast.List, ast.ListComp, ast.BinOp)) for value, _ in sources):
        return ITEM
    return Step("entry", constant_key(subscript.slice))


def constant_key(expression: ast.expr | None) -> object:
    return expression.value if isinstance(expression, ast.Constant) else None


def assign(frame: Frame, target: ast.expr, value: Value, node: ast.AST) -> None:
    """Replace what a variable, attribute or item holds."""
    place = place_of(frame.namespace, target)
    if place is None:
        return
    if not value or all(step.key is not None for step in place.path):
        take_out(frame, place, undoes=not value)
    _put(frame, place, value, node, target)


def keep(frame: Frame, holder: ast.expr, value: Value, node: ast.AST) -> None:
    """Add to what an object holds. The loans' paths start from that object."""
    if place := place_of(frame.namespace, holder):
        _put(frame, place, value, node, holder)


def keep_globally(frame: Frame, value: Value, node: ast.AST, keeper: str) -> None:
    if not frame.is_deferring:
        live = (loan for loan in value if not loan.resource.ended)
        frame.stores.setdefault(None, []).extend(Store(loan, None, node, keeper) for loan in live)


def take_out(frame: Frame, place: Place, undoes: bool = True) -> None:
    """Nothing is held at a place any longer."""
    held = frame.variables.get(place.variable)
    gone = {loan for loan in held if is_under(loan.path, place.path)}
    if not gone or frame.is_deferring:
        return
    frame.variables.set(place.variable, tuple(loan for loan in held if loan not in gone))
    for loan in gone:
        loan.resource.released |= bool(place.path or is_shared(frame.function, place.variable))
    if undoes:
        for store in frame.stores.get(place.variable, ()):
            store.undone |= store.loan in gone


def release(frame: Frame, holder: ast.expr, loan: Loan) -> None:
    """A callee has replaced the field or item through which an object held a loan."""
    if loan.path and (place := place_of(frame.namespace, holder)):
        take_out(frame, Place(place.variable, place.path + loan.path))


def undo_stores_by(frame: Frame, node: ast.AST) -> None:
    for stores in frame.stores.values():
        for store in stores:
            store.undone |= store.node is node


def note_suspended(frame: Frame) -> None:
    """At a `yield` the caller runs, and may use whatever has been stored."""
    for stores in frame.stores.values():
        for store in stores:
            store.lent |= not store.loan.resource.ended


def note_lent(frame: Frame, variable: str, loan: Loan) -> None:
    """A variable went to some code that uses the loan that it holds."""
    if not loan.resource.ended:
        for store in frame.stores.get(variable, ()):
            store.lent |= store.loan.resource is loan.resource


def _put(frame: Frame, place: Place, value: Value, node: ast.AST, written: ast.expr) -> None:
    if not value or frame.is_deferring:
        return
    held = frame.variables.get(place.variable)
    added = inside(value, *place.path)
    frame.variables.set(place.variable, join(held, added))
    ends_with_it = {loan.resource for loan in bare(held)}  # as in `connection.hook = lambda: ...`
    rebinds = isinstance(written, ast.Name) and not isinstance(written.ctx, ast.Load)
    if rebinds and not is_shared(frame.function, place.variable):
        return
    for loan in added:
        stored = loan._replace(path=loan.path[len(place.path) + (not rebinds and not place.path) :])
        is_stand_in = loan.resource.site is None
        if loan.resource not in ends_with_it and (is_stand_in or frame.is_harmful(stored)):
            store = Store(loan, place.variable, node, quoted(written) or f"`{place.variable}`")
            frame.stores.setdefault(place.variable, []).append(store)


def quoted(expression: ast.expr) -> str | None:
    """The expression for a message, if the source has it and it is short enough."""
    if expression.end_col_offset is None or expression.lineno != expression.end_lineno:
        return None
    is_short = expression.end_col_offset - expression.col_offset <= _LONGEST_PLACE
    return f"`{ast.unparse(expression)}`" if is_short else None


def is_shared(function: Namespace, variable: str) -> bool:
    """Whether the variable belongs to the module or to an enclosing function."""
    return function.scope.owner(variable) is not function.scope


def caller_variable(function: Namespace, variable: str) -> str | None:
    """The parameter or shared variable whose object a variable refers to, or refers into."""
    bindings = function.scope.lookup(variable)
    if is_shared(function, variable) or _is_imported(function, variable):
        return variable
    if all(each.kind == "parameter" or isinstance(each.node, ast.AugAssign) for each in bindings):
        return variable
    for binding in bindings[:2]:
        source = binding.value and place_of(function, binding.value)
        if source and source.variable != variable:
            kinds = {each.kind for each in function.scope.lookup(source.variable)}
            if is_shared(function, source.variable) or "parameter" in kinds:
                return source.variable
    return None


def _is_imported(function: Namespace, variable: str) -> bool:
    return any(binding.kind == "import" for binding in function.scope.lookup(variable))


def is_reported_holder(frame: Frame, variable: str) -> bool:
    """Whether the stores in a variable are findings already, as they are for `self`."""
    return variable in frame.stores and bool(caller_variable(frame.function, variable))


def lasting_stores(frame: Frame) -> list[Store]:
    return [store for stores in frame.stores.values() for store in stores if not store.undone]


def report_stores(frame: Frame) -> None:
    """Once the whole function has been seen, report the stores that outlive their scopes."""
    lasting = lasting_stores(frame)
    last_mention = _last_mentions(frame.function) if lasting else {}
    blamed = set(frame.blamed)
    for store in lasting:
        resource = store.loan.resource
        if resource.statement is None or not (store.loan.at_risk or store.loan.direct):
            continue
        if store.holder is None or caller_variable(frame.function, store.holder):
            outlives = resource.strict or not was_only_lent(frame, store)
        elif not _is_bound_before(frame.function, store.holder, resource.statement):
            outlives = False
        elif frame.function.scope.parent is None:
            outlives = resource.site not in blamed and (resource.strict or not store.lent)
        else:  # a later use or return is reported in its own right
            ends = resource.statement.end_lineno or 0
            mentioned = last_mention[store.holder] > ends
            outlives = resource.strict and mentioned and resource.site not in blamed
        if outlives:
            frame.report_store(store)


def was_only_lent(frame: Frame, store: Store) -> bool:
    """Plain code often parks a file in `self` for its helpers, and leaves it there unused."""
    if store.loan.kind.noun == "path" and _is_imported(frame.function, store.holder or ""):
        return True  # as in `sys.path`, where a stale entry does no harm
    if not store.lent:
        return False
    constructing = getattr(frame.function.node, "name", "") == "__init__"
    if constructing and store.holder == frame.function.self_name and store.loan.holder:
        return not is_needed_after_construction(store.loan, frame.effects)
    return True


def _is_bound_before(function: Namespace, variable: str, statement: ast.stmt) -> bool:
    first = function.scope.lookup(variable)[0].node
    return getattr(first, "lineno", 0) < statement.lineno


def _last_mentions(function: Namespace) -> dict[str, int]:
    last: dict[str, int] = {}
    for node in ast.walk(function.node):
        if isinstance(node, ast.Name):
            last[node.id] = max(node.lineno, last.get(node.id, 0))
    return last
