"""Which names are likely to hold a view.

This only picks the sites. The rewritten code is also right for a value that is not a view.
"""

import ast
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from scopeguard._compiler.semantic.bindings import Binding, target_names
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.syntax.statements import FUNCTIONS, WITHS

_SOA = "scopeguard.soa"
_VIEW_TYPES = (f"{_SOA}.ReadView", f"{_SOA}.WriteView")
_QUOTED_VIEW_TYPE = re.compile(r"(\w+\.)*(Read|Write)View\b")
_ACQUIRERS = ("scopeguard.scoped", "scopeguard.own")


class ViewEvidence:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._known: dict[tuple[ast.AST, str], bool] = {}

    def holds_view(self, name: ast.Name) -> bool:
        owner = self._module.scope_of(name).owner(name.id)
        key = owner.node, name.id
        if key not in self._known:
            self._known[key] = False  # ends a cycle, as in `rest = rest[1:]`
            bindings = owner.bindings.get(name.id, ())
            self._known[key] = any(self._binds_view(name.id, each) for each in bindings)
        return self._known[key]

    def _binds_view(self, name: str, binding: Binding) -> bool:
        node = binding.node
        if binding.annotation:
            if self._names_view_type(binding.annotation):
                return True
        elif isinstance(node, ast.arg):
            return any(self._is_view(argument) for argument in self._arguments_for(node))
        if binding.value:
            return self._is_view(binding.value)
        if isinstance(node, WITHS):
            return any(
                self._is_view(item.context_expr)
                for item in node.items
                if item.optional_vars and name in (n.id for n in target_names(item.optional_vars))
            )
        if isinstance(node, ast.For):
            return self._is_views(node.iter)
        return isinstance(node, ast.Assign) and self._is_views(node.value)

    def _names_view_type(self, annotation: ast.expr) -> bool:
        if isinstance(annotation, ast.Constant):
            return self._uses_soa and bool(_QUOTED_VIEW_TYPE.match(str(annotation.value)))
        if isinstance(annotation, ast.BinOp):
            return any(map(self._names_view_type, (annotation.left, annotation.right)))
        generic = annotation.value if isinstance(annotation, ast.Subscript) else annotation
        return self._module.qualified(generic) in _VIEW_TYPES

    def _is_view(self, value: ast.expr) -> bool:
        if isinstance(value, ast.Name):
            return self.holds_view(value)
        if isinstance(value, ast.Subscript):
            is_slice = isinstance(value.slice, ast.Slice)
            return self._is_view(value.value) if is_slice else self._is_split(value.value)
        if isinstance(value, ast.Call) and self._module.qualified(value.func) in _ACQUIRERS:
            return any(_is_loan(each) or self._is_view(each) for each in value.args[:1])
        return _is_loan(value) and self._uses_soa

    def _is_views(self, value: ast.expr) -> bool:
        if isinstance(value, (ast.Tuple, ast.List)):
            return all(self._is_view(element) for element in value.elts)
        return self._is_split(value)

    def _is_split(self, value: ast.expr) -> bool:
        match value:
            case ast.Call(func=ast.Attribute(value=whole, attr="split_at")):
                return self._is_view(whole)
        return False

    def _arguments_for(self, parameter: ast.arg) -> Iterator[ast.expr]:
        """What this module passes for a parameter, where it calls the function by name."""
        module = self._module
        function = module.parent(module.parent(parameter))
        if not isinstance(function, FUNCTIONS):
            return
        positional = (*function.args.posonlyargs, *function.args.args)
        for callee, call in self._calls_by_name.get(function.name, ()):
            if any(each.node is function for each in module.scope_of(callee).lookup(callee.id)):
                pairs = zip(positional, call.args, strict=False)
                yield from (argument for each, argument in pairs if each is parameter)
                yield from (each.value for each in call.keywords if each.arg == parameter.arg)

    @cached_property
    def _calls_by_name(self) -> dict[str, list[tuple[ast.Name, ast.Call]]]:
        calls: dict[str, list[tuple[ast.Name, ast.Call]]] = {}
        for call in self._module.nodes(ast.Call):
            if isinstance(call.func, ast.Name):
                calls.setdefault(call.func.id, []).append((call.func, call))
        return calls

    @cached_property
    def _uses_soa(self) -> bool:
        module = self._module
        if "soa" not in module.source.text:
            return False
        imported = (
            binding.imported
            for scope in module.scopes.values()
            for bindings in scope.bindings.values()
            for binding in bindings
        )
        used = map(module.qualified, (*module.nodes(ast.Name), *module.nodes(ast.Attribute)))
        return any(name and name.startswith(_SOA) for name in chain(imported, used))


def _is_loan(value: ast.expr) -> bool:
    match value:
        case ast.Call(func=ast.Attribute(attr="read" | "write"), args=[], keywords=[]):
            return True
    return False
