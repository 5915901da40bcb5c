"""What attribute reads, method calls, iteration and indexing do with a value's loans."""

import ast

from scopeguard._compiler.checks.borrows import library
from scopeguard._compiler.checks.borrows.effects import Effect, effect_of_method
from scopeguard._compiler.checks.borrows.frame import Frame, Work
from scopeguard._compiler.checks.borrows.library import KINDS
from scopeguard._compiler.checks.borrows.loans import (
    AWAITED,
    ENTRY,
    ITEM,
    RESULT,
    Loan,
    Step,
    Value,
    bare,
    derived,
    inside,
    join,
    through,
)
from scopeguard._compiler.checks.borrows.names import receiver_of

_SPECIAL_METHODS = {"[]": "__getitem__", "[:]": "__getitem__"}
_ITERATION = ("__iter__", "__next__", "__aiter__", "__anext__")


def apply(frame: Frame, effect: Effect, loan: Loan, node: ast.AST) -> Value:
    """Carry out on a loan what a callee does with it, apart from storing it."""
    if effect.once and loan.resource.site is None and not frame.is_deferring:
        loan.resource.used_once = True
    elif effect.would_use(loan):
        frame.use(loan, node)
    elif effect.lends:
        frame.lend((loan,), node)
    if effect.settles and not frame.is_deferring:
        loan.settle()
    if effect.closes:
        frame.end_early(loan, node, "this call closes it")
    if effect.starts_work:
        is_thread = loan.kind is KINDS["thread"]
        starter = getattr(receiver_of(node), "id", None) if isinstance(node, ast.Call) else None
        work = Work((loan,), node, "work started here", starter)
        frame.start(work, loan.origin if is_thread else node)
    if loan.dead and effect.uses:
        return ()  # one finding is enough
    return tuple(loan.reshape(shape, node) for shape in effect.returns)


def operate(frame: Frame, value: Value, method: str, node: ast.AST) -> Value:
    """Call a method, or the operator that it stands for, and give the loans of the result."""
    result: Value = ()
    for loan in value:
        if not loan.path:
            result = join(result, _operate_on(frame, loan, method, node))
        elif loan.holder:
            name = _SPECIAL_METHODS.get(method, method)
            effect = effect_of_method(frame.effects, loan.holder, name, loan.shape)
            result = join(result, apply(frame, effect, loan, node))
    return result


def _operate_on(frame: Frame, loan: Loan, method: str, node: ast.AST) -> Value:
    kind = loan.kind
    if kind is KINDS["thread"] and method == "start":
        frame.start(Work((loan,), node, "thread"), loan.origin)
        return ()
    if kind is KINDS["thread"] and method in ("join", "cancel"):
        frame.lend((loan,), node)
        return ()
    if method in kind.terminals:
        frame.end_early(loan, node, f"`{method}()` is its terminal")
    if method in kind.settles and not loan.resource.ended and not frame.is_deferring:
        loan.settle()
    if kind.needs_for(method) and method not in kind.revives:
        frame.use(loan, node)
        if loan.dead:
            return ()
    if method not in kind.results:
        return ()
    result = (loan.derive(kind.results[method], node),)
    if method in library.LISTERS:
        return result + inside((loan.derive(kind, node),), ITEM)
    return inside(result, ITEM) if method in library.SPLITTERS else result


def call_value(frame: Frame, value: Value, node: ast.AST) -> Value:
    result = join(operate(frame, value, "__call__", node), through(value, RESULT))
    return tuple(loan for loan in result if not loan.dead or not bare(value))


def awaited(frame: Frame, value: Value, node: ast.AST) -> Value:
    operate(frame, bare(value), "__await__", node)
    return through(value, AWAITED)


def attribute(frame: Frame, value: Value, name: str, node: ast.AST) -> Value:
    """The loans of `value.name`, where that is not called at once."""
    result = through(value, Step("field", name))
    for loan in value:
        if not loan.path:
            result = join(result, _own_attribute(frame, loan, name, node))
        elif loan.holder and (method := loan.holder.method(name)):
            effect = effect_of_method(frame.effects, loan.holder, name, loan.shape)
            if method.is_property:
                result = join(result, apply(frame, effect, loan, node))
            else:
                # A method that hands `self` on shows nothing about any one field.
                result = join(result, as_function(effect._replace(lends=False), loan, node))
    return result


def as_function(effect: Effect, loan: Loan, node: ast.AST) -> Value:
    """The loans of a function that has this effect on something that it captured."""
    results = inside(tuple(loan.reshape(shape, node) for shape in effect.returns), RESULT)
    needs = effect.uses or effect.lends or effect.starts_work
    return (loan.derive("function", node), *results) if needs else results


def _own_attribute(frame: Frame, loan: Loan, name: str, node: ast.AST) -> Value:
    kind = loan.kind
    if name in kind.attributes or ("*" in kind.attributes and not name.startswith("__")):
        given = kind.attributes.get(name, kind.attributes.get("*"))
        if given == "attribute" and not kind.needs_for(name):
            return ()
        if given in (None, "array") and kind is not KINDS["array"]:
            frame.use(loan, node)
            if loan.dead:
                return ()
        return () if given is None else (loan.derive(given, node),)
    is_method = name in kind.methods if kind.needs is None else True
    if is_method and kind.needs_for(name):
        return (loan.derive("function", node),)
    return ()


def elements(frame: Frame, value: Value, node: ast.AST) -> Value:
    """Iterate over a value, and give the loans of what comes out."""
    result = through(value, ITEM)
    for loan in value:
        if not loan.path and loan.kind.needs_for("__iter__"):
            frame.use(loan, node)
            if "__next__" in loan.kind.results and not loan.dead:
                result = join(result, (loan.derive(loan.kind.results["__next__"], node),))
        elif loan.holder and is_iterated_through(frame, loan):
            frame.use(loan, node)
    return result


def is_iterated_through(frame: Frame, loan: Loan) -> bool:
    """Whether iterating over one of the project's objects needs the loan in its field."""
    return needed_by_methods(frame, loan, _ITERATION)


def needed_by_methods(frame: Frame, loan: Loan, names: tuple[str, ...]) -> bool:
    assert loan.holder is not None
    effects = (effect_of_method(frame.effects, loan.holder, name, loan.shape) for name in names)
    return any(each.uses or any(not shape.path for shape in each.returns) for each in effects)


def indexed(frame: Frame, value: Value, index: ast.expr, node: ast.AST) -> Value:
    parts = index.elts if isinstance(index, ast.Tuple) else [index]
    if any(map(_is_slice, parts)) and not any(isinstance(part, _GATHERS) for part in parts):
        return join(operate(frame, value, "[:]", node), inside(through(value, ITEM), ITEM))
    key = index.value if isinstance(index, ast.Constant) else None
    held = join(through(value, Step("item", key)), through(value, ENTRY._replace(key=key)))
    if isinstance(index, ast.UnaryOp):  # counted from the end of a tuple whose length we lack
        held = through(tuple(loan for loan in value if loan.path[:1] == (ITEM,)), ITEM)
    own = operate(frame, value, "[]", node)
    if isinstance(key, str):  # a field of a structured array
        own = join(own, tuple(loan for loan in bare(value) if loan.kind is KINDS["array"]))
    return join(own, held)


# Beside a slice, these make NumPy copy, or may.
_GATHERS = (ast.List, ast.Compare, ast.Name, ast.Call, ast.Attribute, ast.Subscript)


def _is_slice(index: ast.expr) -> bool:
    return isinstance(index, ast.Slice) or getattr(index, "value", None) is ...


def path_below(value: Value, node: ast.AST) -> Value:
    """The loans of a string or path that starts with this one."""
    folders = (loan for loan in bare(value) if loan.kind is not KINDS["temporary name"])
    return derived((loan for loan in folders if loan.kind.noun == "path"), "path", node)
