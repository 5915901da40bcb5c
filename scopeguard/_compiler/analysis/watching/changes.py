"""The operations that could add to, remove from or reorder a container."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from scopeguard._compiler.analysis.watching import stores
from scopeguard._compiler.analysis.watching.privacy import Privacy
from scopeguard._compiler.analysis.watching.reading import Reading
from scopeguard._compiler.semantic.module import FORMATTED_STRINGS
from scopeguard._compiler.semantic.namespaces import namespace_of
from scopeguard._compiler.semantic.origins import ValueOrigin, origins, possible_sources
from scopeguard._compiler.semantic.values import is_super
from scopeguard._compiler.syntax.expressions import has_slice, last_name

_OPERATORS = {
    ast.Add: "+=",
    ast.Sub: "-=",
    ast.Mult: "*=",
    ast.BitAnd: "&=",
    ast.BitOr: "|=",
    ast.BitXor: "^=",
}
_NO_CONTAINER = (ast.Starred, ast.Tuple, ast.GeneratorExp, ast.Constant)
_HOLDERS = (ast.Call, ast.keyword, ast.List, ast.Tuple, ast.Dict, ast.arguments)


class Marking(NamedTuple):
    """A call of the runtime's function `mark`, to be put around `node` after `leading`."""

    mark: str
    node: ast.expr
    leading: tuple[str | ast.Name, ...] = ()


class ChangeFinder:
    def __init__(self, reading: Reading, privacy: Privacy) -> None:
        self._reading, self._module, self._privacy = reading, reading.module, privacy
        self._spellings: defaultdict[str | None, list[ast.expr]] = defaultdict(list)
        for each in (*reading.by_type.get(ast.Name, ()), *reading.by_type.get(ast.Attribute, ())):
            self._spellings[last_name(each)].append(each)
        self._loose = set(self._loose_callables())
        self._passes_methods = any(
            isinstance(reading.in_context(each)[1], _HOLDERS) for each in self._loose
        )
        self._first_uses = set(self._uses_that_mypy_infers_from())

    def changes(self) -> Iterator[Marking]:
        by_type = self._reading.by_type
        for call in by_type.get(ast.Call, ()):
            yield from self._in_call(call, call.func)
        for statement in by_type.get(ast.AugAssign, ()):
            yield from self._in_augmented_assignment(statement)
        for target in by_type.get(ast.Subscript, ()):
            is_read = isinstance(target.ctx, ast.Load)
            if not (is_read or isinstance(self._module.parent(target), ast.AugAssign)):
                yield from self._in_subscript(target)

    def _in_call(self, call: ast.Call, function: ast.expr) -> Iterator[Marking]:
        reading = self._reading
        how = next((row.rearranges for row in reading.rows(function) if row.rearranges), "")
        sources = self._origins(function) if self._loose else ()
        aliased = self._loose.intersection(each.node for each in sources)
        if isinstance(function, ast.Attribute) and reading.is_method(function, "changes_receiver"):
            yield from self._in_method(function, function.value)
        elif how or not all(reading.is_method(each, "changes_receiver") for each in aliased):
            if call.args and self._may_be_watched(given := call.args[0]):
                mark = {"": "rearranging", "any": "rearranging", "item": "changing"}.get(how)
                yield Marking(mark, given) if mark else Marking("rearranging_by", given, (how,))
        elif aliased or self._may_be_method(function):
            yield Marking("changing_via", function)

    def _in_method(self, method: ast.Attribute, receiver: ast.expr) -> Iterator[Marking]:
        reading, home = self._reading, namespace_of(self._module, method)
        if reading.has(receiver, "container_class") or is_super(home, receiver):
            yield Marking("changing_via", method)
        elif self._may_be_watched(receiver):
            # An annotation is not enough: a deque passed for a list should still get its line.
            made = [reading.is_new_list(value) for value, _ in home.sources(receiver)]
            is_list = self._privacy.is_own_list(receiver) or (made and all(made))
            if not (is_list and reading.is_method(method, "appends")):
                yield Marking("appending" if method.attr == "append" else "changing", receiver)

    def _in_subscript(self, target: ast.Subscript) -> Iterator[Marking]:
        reading, container = self._reading, target.value
        is_array = isinstance(target.slice, ast.Tuple) and has_slice(target.slice)
        if is_array or not self._may_be_watched(container):
            return
        if isinstance(target.ctx, ast.Del):
            yield Marking("changing", container)
        elif stores.replaces_list_items(reading, target):
            yield Marking("changing_item", container)
        elif stores.is_reordering(reading, target):
            yield Marking("rearranging_by", container, ("reorder",))
        elif not stores.is_own_key(reading, target):
            yield Marking("changing", container)

    def _in_augmented_assignment(self, statement: ast.AugAssign) -> Iterator[Marking]:
        target, operator = statement.target, _OPERATORS.get(type(statement.op), "")
        is_run = isinstance(target, ast.Subscript) and has_slice(target.slice)
        if operator and not is_run and self._may_change_in_place(statement):
            if isinstance(target, ast.Name):
                yield Marking("changing_by", statement.value, (target, operator))
            else:
                yield Marking("changing_part", target.value, (operator,))
        elif isinstance(target, ast.Subscript):
            yield from self._in_subscript(target)

    def _may_change_in_place(self, statement: ast.AugAssign) -> bool:
        """Arithmetic is the commonest thing in a hot loop, so this asks for some evidence."""
        target, operand = statement.target, self._reading.bare(statement.value)
        is_number = self._is_scalar(ValueOrigin(operand, namespace_of(self._module, statement)))
        if isinstance(statement.op, ast.Mult):
            possible = self._names_adders  # a list only grows at its end
        elif isinstance(statement.op, ast.Add):
            is_sequence = isinstance(operand, (ast.List, ast.ListComp, ast.Tuple))
            possible = (is_sequence or self._names_adders) and not is_number
        else:
            possible = not is_number
        sources = self._origins(target) if not isinstance(target, ast.Subscript) else ()
        return possible and self._may_be_watched(target) and not any(map(self._is_scalar, sources))

    @cached_property
    def _names_adders(self) -> bool:
        """Whether the module imports or spells a class such as `deque`."""
        words = {*self._spellings, *(n.rpartition(".")[2] for n in self._module.imported_names)}
        return any(self._reading.library.has(f".{word}", "adds_in_place") for word in words)

    def _is_scalar(self, origin: ValueOrigin) -> bool:
        """Is it evidently a number or a string, or an annotation that says so?"""
        value = getattr(origin.node, "operand", origin.node)
        if isinstance(value, (ast.Constant, *FORMATTED_STRINGS)):
            return not origin.depth and getattr(value, "value", "") is not None
        maker = value if origin.is_annotation else getattr(value, "func", None)
        name = origin.home.dotted(maker) if maker and not origin.depth else None
        return any(row.result == "scalar" for row in self._reading.library.rows(name or ""))

    def _may_be_watched(self, container: ast.expr) -> bool:
        if isinstance(container, _NO_CONTAINER) or self._reading.is_new_container(container):
            return False
        # mypy infers from `groups[key].append(x)` too.
        first = container.value if isinstance(container, ast.Subscript) else container
        if first in self._first_uses or self._privacy.is_unseen(container):
            return False
        bindings = self._module.scope_of(container).lookup(getattr(container, "id", ""))
        return not (bindings and all(isinstance(each.node, ast.Import) for each in bindings))

    def _loose_callables(self) -> Iterator[ast.expr]:
        """Each such `items.remove` or `heappush` as is a value, and is not called on the spot."""
        reading = self._reading
        for word, uses in self._spellings.items():
            is_function = any(row.rearranges for row in reading.library.rows(f".{word}"))
            for use in uses if reading.library.rows(f".{word}") else ():
                if is_function or reading.is_method(use, "changes_receiver"):
                    node, parent = reading.in_context(use)
                    is_read = isinstance(vars(use)["ctx"], ast.Load)
                    if is_read and getattr(parent, "func", None) is not node:
                        yield use

    def _may_be_method(self, function: ast.expr) -> bool:
        """Whether it comes from `getattr`, or is a callback in a module that hands methods on."""
        if isinstance(function, ast.Call):
            return self._reading.name(function.func) == "builtins.getattr"
        if not (self._passes_methods and isinstance(function, ast.Name)):
            return self._passes_methods and isinstance(function, ast.Subscript)
        owner = namespace_of(self._module, function).owner(function.id)
        kinds = {binding.kind for binding in owner.scope.lookup(function.id)}
        return function.id != owner.self_name and not kinds.isdisjoint(("parameter", "other"))

    def _uses_that_mypy_infers_from(self) -> Iterator[ast.expr]:
        """The first use after `x = []` gives mypy the type of the items, so it has to stay bare."""
        reading, module = self._reading, self._module
        assignments = (a for a in reading.by_type.get(ast.Assign, ()) if self._is_empty(a.value))
        emptied = {target: each for each in assignments for target in each.targets}
        mentions = defaultdict(list)
        for word in set(map(last_name, emptied)):
            for use in sorted(
                self._spellings.get(word, ()), key=lambda e: (e.lineno, e.col_offset)
            ):
                mentions[reading.path(use)].append(use)
        for target, use in (pair for uses in mentions.values() for pair in pairwise(uses)):
            is_near = target in emptied and module.scope_of(use) is module.scope_of(target)
            if is_near and use.lineno <= (module.home(emptied[target])[0][-1].end_lineno or 0):
                yield use

    def _is_empty(self, value: ast.expr) -> bool:
        match value:
            case ast.Call(maker, arguments, []) if self._reading.has(maker, "container_class"):
                return len(arguments) <= (self._reading.name(maker) == "collections.defaultdict")
            case ast.List([]) | ast.Dict([]):
                return True
        return False

    def _origins(self, value: ast.expr) -> Iterator[ValueOrigin]:
        return origins(namespace_of(self._module, value), value, possible_sources, _defaults)


def _defaults(origin: ValueOrigin) -> Iterator[ValueOrigin]:
    """From a parameter back to its default."""
    owner = origin.home.owner(name := getattr(origin.node, "id", ""))
    if signature := getattr(owner.node, "args", None):
        named = zip(signature.args[::-1], signature.defaults[::-1], strict=False)
        yield from (ValueOrigin(default, owner.outer) for arg, default in named if arg.arg == name)
