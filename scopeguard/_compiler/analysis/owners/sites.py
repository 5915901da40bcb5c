"""Finds each `name = own(...)`, and gives every mention of those names its role.

This is syntax only. Whether a name owns anything at a given moment is known at run time.
"""

import ast
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from scopeguard._compiler.analysis.blocks import MAX_BLOCKS, NO_ROOM, blocks_inside
from scopeguard._compiler.analysis.variables import why_no_temporaries
from scopeguard._compiler.semantic.declarations import declared_terminal
from scopeguard._compiler.semantic.graph import Loop
from scopeguard._compiler.semantic.module import Function, Module
from scopeguard._compiler.semantic.namespaces import Namespace, body_of
from scopeguard._compiler.semantic.origins import assigned_pairs
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.semantic.values import argument
from scopeguard._compiler.syntax.statements import LOOPS

OWN, MOVE, DROP = "scopeguard.own", "scopeguard.move", "scopeguard.drop"


class Owning(NamedTuple):
    statement: ast.stmt
    target: ast.Name
    call: ast.Call
    loop: Loop | None  # whose iterations it ends with

    @property
    def terminal(self) -> ast.expr | None:
        return argument(self.call, 1, "terminal")


class Use(Enum):
    BORROW = auto()
    MOVE = auto()  # move(f)
    DROP = auto()  # drop(f)
    RETURN = auto()  # return f
    STORE = auto()  # self.f = f
    REACQUIRE = auto()  # own(f), scoped(f)
    TERMINATE = auto()  # os.close(f), where that is its explicit terminal
    METHOD = auto()  # f.release(), which may turn out to be its terminal


class Mention(NamedTuple):
    role: Use
    site: ast.AST  # the call or the statement that gives the name its role


class OwningFunction:
    def __init__(self, module: Module, node: Function, acquisitions: list[Owning]) -> None:
        self.module = module
        self.node = node
        self.acquisitions = acquisitions
        self.names = {each.target.id for each in acquisitions}
        self.loops = list(dict.fromkeys(each.loop for each in acquisitions if each.loop))

    @cached_property
    def extent(self) -> list[ast.stmt]:
        """The function's statements, from the one that holds the first `own`."""
        first = self.acquisitions[0].statement
        holders = {first, *self.module.ancestors(first)}
        body = self.node.body
        return body[next(place for place, each in enumerate(body) if each in holders) :]

    @cached_property
    def mentions(self) -> dict[ast.Name, Mention]:
        """Every read of an owner's name, closures included."""
        scope = self.module.scopes[self.node]
        return {
            name: self._classify(name)
            for statement in self.node.body
            for name in ast.walk(statement)
            if isinstance(name, ast.Name)
            and name.id in self.names
            and isinstance(name.ctx, ast.Load)
            and self.module.scope_of(name).owner(name.id) is scope
        }

    @cached_property
    def terminal_methods(self) -> set[str]:
        """The names of the methods that are likely to end an owner."""
        explicit = (each.terminal for each in self.acquisitions)
        methods = {each.attr for each in explicit if isinstance(each, ast.Attribute)}
        declared = _declared_terminals(body_of(self.module, self.module.tree))
        return {*methods, *declared, "aclose", "close", "release"}

    def is_direct(self, node: ast.AST) -> bool:
        """Whether a node runs once in its place in this function, and may be rewritten."""
        module = self.module
        return module.function_of(node) is self.node and not module.in_formatted_string(node)

    def why_not_lowered(self) -> str | None:
        if blocks_inside(self.node, dict.fromkeys([self.node, *self.loops], 1)) > MAX_BLOCKS:
            return NO_ROOM
        return why_no_temporaries(self.module, self.node)

    def _classify(self, name: ast.Name) -> Mention:
        module = self.module
        parent = module.parent(name)
        if self.is_direct(name):
            call = module.parent(parent) if isinstance(parent, ast.keyword) else parent
            if isinstance(call, ast.Call) and (role := self._role_as_argument(name, call)):
                return Mention(role, call)
            if isinstance(parent, ast.Attribute) and self._may_end_receiver(parent):
                return Mention(Use.METHOD, parent)
            if statement := _returned_by(module, name):
                return Mention(Use.RETURN, statement)
            if assignment := _stored_by(module, name):
                return Mention(Use.STORE, assignment)
        return Mention(Use.BORROW, name)

    def _role_as_argument(self, name: ast.Name, call: ast.Call) -> Use | None:
        if argument(call, 0, "value") is not name:
            return None
        callee = self.module.qualified(call.func)
        if callee == OWN:
            is_same_name = any(a.call is call and a.target.id == name.id for a in self.acquisitions)
            return None if is_same_name else Use.REACQUIRE
        if callee == "scopeguard.scoped":
            return Use.REACQUIRE if isinstance(self.module.parent(call), ast.withitem) else None
        if call.keywords or len(call.args) != 1:
            return None
        if callee in (MOVE, DROP):
            return Use.MOVE if callee == MOVE else Use.DROP
        terminals = (each.terminal for each in self.acquisitions if each.target.id == name.id)
        is_terminal = any(each and ast.dump(each) == ast.dump(call.func) for each in terminals)
        return Use.TERMINATE if is_terminal else None

    def _may_end_receiver(self, method: ast.Attribute) -> bool:
        """Whether this is called as a terminal is: with no arguments, and for its effect."""
        call = self.module.parent(method)
        if not isinstance(call, ast.Call) or call.func is not method or call.args or call.keywords:
            return False
        user = self.module.parent(call)
        user = self.module.parent(user) if isinstance(user, ast.Await) else user
        is_statement = isinstance(user, ast.Expr)
        return is_statement or method.attr in self.terminal_methods


@summary(())
def _declared_terminals(top: Namespace) -> set[str]:
    classes = top.module.nodes(ast.ClassDef)
    return {name for each in classes if (name := declared_terminal(top.inner(each)))}


def _returned_by(module: Module, name: ast.Name) -> ast.Return | None:
    child: ast.AST = name
    for parent in module.ancestors(name):
        is_arm = isinstance(parent, ast.IfExp) and child is not parent.test
        if not is_arm and not isinstance(parent, ast.Tuple):
            return parent if isinstance(parent, ast.Return) else None
        child = parent
    return None


def _stored_by(module: Module, name: ast.Name) -> ast.stmt | None:
    statement = next(each for each in module.ancestors(name) if not isinstance(each, ast.Tuple))
    if isinstance(statement, (ast.Assign, ast.AnnAssign)):
        for target, value in assigned_pairs(statement):
            if isinstance(target, ast.Attribute) and name in ast.walk(value):
                return statement
    return None


class Misplaced(NamedTuple):
    """An `own` that is not `name = own(...)` on a local of a function."""

    call: ast.Call
    reason: str
    help: str


class OwnerSites(NamedTuple):
    functions: list[OwningFunction]
    misplaced: list[Misplaced]


def find_owners(module: Module) -> OwnerSites:
    acquisitions: dict[Function, list[Owning]] = {}
    misplaced = []
    for call in module.nodes(ast.Call) if module.may_name(OWN) else ():
        if module.presumed(call.func) != OWN:
            continue
        function = module.function_of(call)
        found = _acquisition(module, call, function)
        if module.qualified(call.func) != OWN:
            if isinstance(found, Owning):  # in any other place, it may well be another `own`
                reason = "a later `import *` may give the name another meaning"
                misplaced.append(Misplaced(call, reason, "import scopeguard after that line"))
        elif isinstance(found, Misplaced):
            misplaced.append(found)
        elif function:
            acquisitions.setdefault(function, []).append(found)
    functions = [OwningFunction(module, node, each) for node, each in acquisitions.items()]
    return OwnerSites(functions, misplaced)


def _acquisition(module: Module, call: ast.Call, function: Function | None) -> Owning | Misplaced:
    if function is None:
        advice = "move it into a `def`, or use `with scoped(...)`"
        return Misplaced(call, "it is not directly in a function", advice)
    statement = module.parent(call)
    if not isinstance(statement, (ast.Assign, ast.AnnAssign)) or statement.value is not call:
        advice = "write `name = own(...)` as a statement of its own"
        return Misplaced(call, "its result is not assigned to a name", advice)
    target, *others = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    if others or not isinstance(target, ast.Name):
        advice = "write `name = own(...)` first; `self.attribute = name` then moves it"
        return Misplaced(call, "its target is not one plain name", advice)
    scope = module.scopes[function]
    if scope.owner(target.id) is not scope:
        advice = f"own a local name, then write `{target.id} = move(name)`"
        return Misplaced(call, f"`{target.id}` is not a local variable", advice)
    return Owning(statement, target, call, _loop_around(module, statement, function))


def _loop_around(module: Module, statement: ast.stmt, function: Function) -> Loop | None:
    child: ast.AST = statement
    for parent in module.ancestors(statement):
        if parent is function:
            break
        if isinstance(parent, LOOPS) and child in parent.body:
            return parent
        child = parent
    return None
