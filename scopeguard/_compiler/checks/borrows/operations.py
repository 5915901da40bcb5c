"""What attribute reads, method calls, iteration and indexing do with a value's loans."""

import ast

from scopeguard._compiler.checks.borrows.frame import Frame
from scopeguard._compiler.checks.borrows.loans import (
    AWAITED,
    ITEM,
    RESULT,
    Hop,
    Loan,
    Value,
    bare,
    inside,
    through,
)
from scopeguard._compiler.checks.borrows.models import loaded_by
from scopeguard._compiler.checks.borrows.trace import Effect, Work, effect_of_method
from scopeguard._compiler.library import Kind
from scopeguard._compiler.syntax.expressions import constant, has_slice, index_parts

_ITERATION = ("__iter__", "__next__", "__aiter__", "__anext__")
# Beside a slice, these make NumPy copy, or may.
_GATHERS = (ast.List, ast.Compare, ast.Name, ast.Call, ast.Attribute, ast.Subscript)


def apply(frame: Frame, effect: Effect, loan: Loan, node: ast.AST) -> Value:
    """Carry out on a loan what a callee does with it, apart from storing it."""
    if effect.uses:  # of a thread, that may be no more than to wait for it
        frame.use(loan, node, effect.guessed or "work" in loan.kind.traits, effect)
    elif effect.lends or (effect.returns and loan.has("work")):
        frame.lend((loan,), node)
    if effect.frees and not loan.ended:
        frame.free(loan)
    if effect.ends:
        frame.end(loan, node, "this call closes it")
    if effect.starts_work:
        receiver = getattr(getattr(getattr(node, "func", None), "value", None), "id", "")
        origin = loan.origin if loan.has("work") else node
        frame.start((loan,), Work(node, "work", (receiver,)), origin)
    if loan.ended and effect.uses:
        return ()  # one finding is enough
    return tuple(loan.come_back(each, node) for each in effect.returns)


def operate(frame: Frame, value: Value, method: str, node: ast.AST) -> Value:
    """Call a method, or the operator that it stands for, and give the loans of the result."""
    result: Value = ()
    for loan in value:
        if not loan.path:
            result += _operate_on(frame, loan, method, node)
        elif loan.holder:
            name = "__getitem__" if method in ("[]", "[:]") else method
            result += apply(
                frame, effect_of_method(frame.effects, loan.holder, name, loan), loan, node
            )
    return result


def _operate_on(frame: Frame, loan: Loan, method: str, node: ast.AST) -> Value:
    kind = loan.kind
    if kind.name == "thread" and method == "start":
        frame.start((loan,), Work(node, "thread", ()), loan.origin)
        return ()
    if kind.ends_with(method):
        frame.end(loan, node, f"`{method}()` is its terminal")
    if (method in kind.settles or method in kind.detaches) and not loan.ended:
        frame.free(loan)
    if method in kind.unwinds and loan.sure and not frame.expects_failure:
        resource = loan.resource
        frame.change(lambda x: x.resource == resource and x.tie != "is" and not x.ended, node)
    if method in kind.revives:
        frame.revive(loan)
    elif kind.needs_for(method):
        frame.use(loan, node, kind.is_guess(method))
        if loan.ended:
            return ()
    given = kind.gives.get(method, "data")
    if "model" in frame.kind(given.strip("[]")).traits:
        return _load(frame, loan, given, node)
    result = frame.made((loan,), given, node) if given != "data" else ()
    if loan.has("path") and given.startswith("["):  # a listing is lazy too
        result += frame.made((loan,), "iterator", node)
    return result


def _load(frame: Frame, loan: Loan, given: str, node: ast.AST) -> Value:
    """It is a guess that a field is not loaded yet: the session may have had the object already."""
    kind: Kind | None = loan.kind
    if not loan.has("model"):  # a session, which connects again if it has been closed
        asked = frame.kind(given.strip("[]"))
        kind = None if loan.ended else loaded_by(frame.namespace, node, asked)
    elif loan.ended:
        return ()  # and so does a query
    value = (loan.derive(kind, node, guessed=True),) if kind else ()
    return inside(value, ITEM) if given.startswith("[") else value


def call_value(frame: Frame, value: Value, node: ast.AST) -> Value:
    result = operate(frame, value, "__call__", node) + through(value, RESULT)
    return tuple(loan for loan in result if not (loan.ended and bare(value)))


def awaited(frame: Frame, value: Value, node: ast.AST) -> Value:
    operate(frame, bare(value), "__await__", node)
    for work in frame.running():
        work.may_be_waited_for = True
    # Other tasks run meanwhile, and may use whatever has been stored.
    frame.trace.put_to_work.update(
        (each.variable or "", each.loan.resource) for each in frame.trace.stores
    )
    return through(value, AWAITED)


def attribute(frame: Frame, value: Value, name: str, node: ast.AST) -> Value:
    """The loans of `value.name`, where that is not called at once."""
    result = through(value, Hop("field", name))
    for loan in value:
        if not loan.path:
            result += _own_attribute(frame, loan, name, node)
        elif loan.holder and (method := loan.holder.method(name)):
            effect = effect_of_method(frame.effects, loan.holder, name, loan)
            if method.is_decorated("makes_property"):
                result += apply(frame, effect, loan, node)
            else:  # a method that hands `self` on shows nothing about any one field
                result += as_function(frame, effect._replace(lends=False), loan, node)
    return result


def as_function(frame: Frame, effect: Effect, loan: Loan, node: ast.AST) -> Value:
    """The loans of a function that has this effect on something that it captured."""
    results = inside(tuple(loan.come_back(each, node) for each in effect.returns), RESULT)
    if effect.ends or effect.keeps:
        frame.lend((loan,), node)
    own = loan.derive(frame.kind("function"), node, effect.guessed or not effect.uses)
    return (own, *results) if effect.needs else results


def _own_attribute(frame: Frame, loan: Loan, name: str, node: ast.AST) -> Value:
    kind = loan.kind
    given = kind.attributes.get(name, None if name.startswith("__") else kind.attributes.get("*"))
    if kind.ends_with(name):
        frame.lend((loan,), node)  # whoever gets the method keeps the object, and will end it
    if given is None or given == "attribute":
        is_method = name in kind.needs or (given and kind.needs_for(name))
        made = loan.derive(frame.kind(given or "function"), node, kind.is_guess(name))
        return (made,) if is_method else ()
    if given == "data" or name not in kind.attributes:  # a field of a row, or a column of a view
        frame.use(loan, node)
        if loan.ended or given == "data":
            return ()
    return frame.made((loan,), given, node)


def elements(frame: Frame, value: Value, node: ast.AST) -> Value:
    """Iterate over a value, and give the loans of what comes out."""
    result = through(value, ITEM)
    for loan in value:
        if not loan.path and loan.kind.needs_for("__iter__"):
            frame.use(loan, node, loan.kind.is_guess("__iter__"))
            if "__next__" in loan.kind.gives and not loan.ended:
                result += frame.made((loan,), loan.kind.gives["__next__"], node)
        elif loan.has("model"):
            result += _load(frame, loan, loan.kind.name, node)
        elif is_iterated_through(frame, loan):
            frame.use(loan, node)
    return result


def is_iterated_through(frame: Frame, loan: Loan) -> bool:
    """Whether iterating over one of the project's objects needs the loan in its field."""
    return is_needed_by(frame, loan, _ITERATION)


def is_needed_by(frame: Frame, loan: Loan, methods: tuple[str, ...]) -> bool:
    cls = loan.holder
    effects = (effect_of_method(frame.effects, cls, name, loan) for name in methods if cls)
    return any(each.uses or bare(each.returns) for each in effects)


def indexed(frame: Frame, value: Value, index: ast.expr, node: ast.AST) -> Value:
    if has_slice(index) and not any(isinstance(part, _GATHERS) for part in index_parts(index)):
        return operate(frame, value, "[:]", node) + inside(through(value, ITEM), ITEM)
    key = constant(index)
    held = through(value, Hop("item", key)) + through(value, Hop("entry", key))
    if isinstance(index, ast.UnaryOp):  # counted from the end of a tuple whose length we lack
        held = through(tuple(loan for loan in value if loan.path[:1] == (ITEM,)), ITEM)
    if isinstance(key, str):  # a field of a structured array
        held += tuple(loan for loan in value if loan.has("array") and loan.has("memory"))
    return operate(frame, value, "[]", node) + held


def path_below(frame: Frame, value: Value, rest: object, node: ast.AST) -> Value:
    """The loans of a path with more text after it. `folder + ".zip"` is beside the folder."""
    goes_in = isinstance(rest, str) and rest.startswith(("/", "\\"))
    names = ("path", "folder") if goes_in else ("path",)
    return frame.made((loan for loan in bare(value) if loan.kind.name in names), "path", node)
