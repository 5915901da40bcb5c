"""Picks out the calls that may acquire something. To resolve every call would take too long."""

import ast
from collections.abc import Iterator

from scopeguard._compiler.checks.leaks.obligations import spelling
from scopeguard._compiler.checks.leaks.ownership import may_acquire
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.semantic.namespaces import Namespace, body_of, namespace_of
from scopeguard._compiler.semantic.values import rows_for

# Under any other node, a resource is returned, put into a container, or plainly not one.
_KEEPING_IN_SIGHT = frozenset(
    {
        *(ast.Assign, ast.AnnAssign, ast.NamedExpr, ast.withitem, ast.Expr, ast.Await, ast.IfExp),
        *(ast.Attribute, ast.Subscript, ast.For, ast.comprehension, ast.Call, ast.keyword),
        *(ast.BoolOp, ast.Tuple),
    }
)
_OF_BUILTIN_VALUES = frozenset().union(*map(dir, (str, bytes, list, dict, set)))


def possible_acquisitions(module: Module) -> Iterator[ast.Call]:
    sieve = _Sieve(module)
    parents = module.index.parents
    locking = module.project.library.kind("threading.Lock").acquires
    for call in module.index.by_type.get(ast.Call, ()):
        parent = parents[call]
        if getattr(call.func, "attr", None) in locking or (
            type(parent) in _KEEPING_IN_SIGHT and sieve.passes(call, parent)
        ):
            yield call


class _Sieve:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._top = body_of(module, module.tree)
        scopes = module.scopes.values()
        # Any other name means the same throughout the module, so one answer serves all its calls.
        self._locals = set().union(*(s.bindings for s in scopes if s.parent and not s.is_class))
        self._acquires: dict[tuple[Namespace, str], bool] = {}
        self._reads: dict[str | None, bool] = {}

    def passes(self, call: ast.Call, parent: ast.AST) -> bool:
        callee = call.func
        name = spelling(callee)
        root, _, rest = (name or "").partition(".")
        if name and root not in self._locals:
            return self._may_acquire(self._top, name, callee)
        # These need the type of a variable, which is worth working out only for a result in use.
        if isinstance(parent, (ast.Expr, ast.Tuple, ast.BoolOp, ast.Subscript)) and not name:
            return False
        if getattr(callee, "attr", None) in _OF_BUILTIN_VALUES and not call.keywords:
            return False
        if isinstance(parent, ast.keyword):
            parent = self._module.parent(parent)
        if isinstance(parent, ast.Call) and not self._reads_a_stream(parent.func):
            return False
        if isinstance(parent, ast.Expr) and rest:
            return False
        namespace = namespace_of(self._module, call)
        is_on_self = name and root == namespace.self_name
        return self._may_acquire(namespace, name, callee) if name and is_on_self else True

    def _may_acquire(self, namespace: Namespace, name: str, callee: ast.expr) -> bool:
        key = (namespace.outer, name)  # what starts from `self` is the same in the whole class
        if key not in self._acquires:
            self._acquires[key] = may_acquire(namespace, callee)
        return self._acquires[key]

    def _reads_a_stream(self, callee: ast.expr) -> bool:
        name = spelling(callee)
        if name not in self._reads:
            is_global = name and name.partition(".")[0] not in self._locals
            rows = rows_for(self._top, callee) if is_global else ()
            self._reads[name] = any(row.trait in ("stream", "iterable") for row in rows)
        return self._reads[name]
