"""Containers that only one function can reach, so that no other code or thread can change them.

A local that only ever gets new containers is private until the first statement that lets it out,
or the outermost loop around that. Until then the function's own text shows all that happens to it.
"""

import ast
from collections import defaultdict
from itertools import takewhile

from scopeguard._compiler.analysis.watching.reading import Reading
from scopeguard._compiler.analysis.watching.stores import is_own_key, replaces_list_items
from scopeguard._compiler.semantic.bindings import Binding, Scope
from scopeguard._compiler.syntax.statements import COMPREHENSIONS, FUNCTIONS, LOOPS

_DEFERRED = (*FUNCTIONS, ast.Lambda, ast.ClassDef, ast.GeneratorExp)
# What is returned reaches the caller only once every loop of the function has ended.
_ONLY_READ = (ast.UnaryOp, ast.If, ast.While, ast.Assert, ast.Starred, ast.Return)


class _Local:
    def __init__(self, *, is_list: bool, public_from: int) -> None:
        self.is_list = is_list
        self.public_from = public_from  # a line
        self.loops: set[ast.AST] = set()  # the `for` statements and comprehensions over it
        self.disturbed: set[ast.AST] = set()  # all that holds a change which could harm a loop


class Privacy:
    def __init__(self, reading: Reading) -> None:
        self._reading, self._module = reading, reading.module
        self._locals: dict[tuple[Scope, str], _Local | None] = {}
        self._uses: defaultdict[str, list[ast.Name]] = defaultdict(list)
        for name in reading.by_type.get(ast.Name, ()):
            self._uses[name.id].append(name)
        peeks = (n for n in self._uses if reading.library.has(f"builtins.{n}", "reads_locals"))
        peeking = (self._module.ancestors(use) for name in peeks for use in self._uses[name])
        self._shows_locals = {parent for parents in peeking for parent in parents}

    def is_unseen(self, container: ast.expr) -> bool:
        """Whether it is private here, and in no loop over it that the function itself may harm."""
        local = self._local(container)
        if local is None or container.lineno >= local.public_from:
            return False
        return (local.loops & local.disturbed).isdisjoint(self._module.ancestors(container))

    def is_own_list(self, container: ast.expr) -> bool:
        """Whether this local holds nothing but lists that its function made."""
        local = self._local(container)
        return local is not None and local.is_list

    def _local(self, name: ast.expr) -> _Local | None:
        if not isinstance(name, ast.Name):
            return None
        key = (self._module.scope_of(name).owner(name.id), name.id)
        if key not in self._locals:
            self._locals[key] = self._survey(*key)
        return self._locals[key]

    def _survey(self, scope: Scope, name: str) -> _Local | None:
        reading, function = self._reading, scope.node
        if not isinstance(function, FUNCTIONS) or function in self._shows_locals:
            return None
        given = [each for each in scope.bindings[name] if not self._keeps_value(each)]
        if not all(map(self._makes_container, given)):
            return None
        end = (function.end_lineno or 0) + 1
        local = _Local(is_list=all(reading.is_new_list(b.value) for b in given), public_from=end)
        for use in self._uses[name]:
            if function.lineno <= use.lineno < end and reading.path(use) == (scope, name):
                around = list(
                    takewhile(lambda each: each is not function, self._module.ancestors(use))
                )
                is_inner = self._module.scope_of(use) is not scope
                if is_inner and any(isinstance(each, _DEFERRED) for each in around):
                    local.public_from = 0  # that code may run at any time
                self._note(local, use, around)
        return local

    def _makes_container(self, binding: Binding) -> bool:
        is_alone = (
            isinstance(binding.node, ast.stmt) and not vars(binding.node).get("targets", [])[1:]
        )
        return is_alone and self._reading.is_new_container(binding.value)

    def _keeps_value(self, binding: Binding) -> bool:
        """A region's `x = _sg.RELEASED` counts too, since only `del x` follows it."""
        if binding.kind in ("annotation", "deletion") or isinstance(binding.node, ast.AugAssign):
            return True
        return bool(binding.value and self._reading.name(binding.value) == "scopeguard.rt.RELEASED")

    def _note(self, local: _Local, use: ast.Name, around: list[ast.AST]) -> None:
        reader = next(each for each in around if not isinstance(each, (ast.Call, ast.Attribute)))
        if isinstance(reader, (ast.For, ast.comprehension)):
            loop = reader if isinstance(reader, ast.For) else self._module.parent(reader)
            is_brief = not isinstance(loop, ast.GeneratorExp)
            if is_brief and use in self._reading.stepped_through(reader.iter):
                local.loops.add(loop)
                return
        if self._disturbs(use, is_list=local.is_list):
            local.disturbed.update(around)
        if isinstance(use.ctx, ast.Load) and not self._stays_here(use):
            statement = next(each for each in around if isinstance(each, ast.stmt))
            loops = (each for each in around if isinstance(each, (*LOOPS, *COMPREHENSIONS)))
            local.public_from = min(local.public_from, *(e.lineno for e in (statement, *loops)))

    def _disturbs(self, use: ast.Name, *, is_list: bool) -> bool:
        reading = self._reading
        match reading.in_context(use)[1]:
            case ast.Attribute() as method if reading.is_method(method, "changes_receiver"):
                return not (is_list and reading.is_method(method, "appends"))
            case ast.Subscript(ctx=ast.Store()) as target:
                return not (replaces_list_items if is_list else is_own_key)(reading, target)
            case ast.Subscript(ctx=context):  # a read can insert into a defaultdict
                return isinstance(context, ast.Del) or not is_list
            case ast.AugAssign(target, operator) if target is use:
                return not (is_list and isinstance(operator, ast.Add))
            case ast.Call(function):
                return any(row.rearranges for row in reading.rows(function))
        return False

    def _stays_here(self, use: ast.Name) -> bool:
        reading = self._reading
        node, parent = reading.in_context(use)
        match parent:
            case ast.Attribute():
                method, call = reading.in_context(parent)
                is_called = getattr(call, "func", None) is method
                return is_called and not reading.is_method(parent, "steps_through")
            case ast.Subscript(container) | ast.Compare(_, [ast.In() | ast.NotIn()], [container]):
                return container is node
            case ast.Call(function, [first, *others]) if first is node:
                rows = reading.library.rows(reading.name(function))
                # `sum(a, start)` and `max(a, b)` can give an argument back.
                reads = not others and any(row.reads or row.special == "__len__" for row in rows)
                is_brief = reads and not any(row.wraps or row.keeps for row in rows)
                is_heap = any(row.rearranges.isalpha() for row in rows)  # `iadd` gives it back
                return is_brief or is_heap or reading.is_mark(parent)
        return isinstance(parent, _ONLY_READ)
