"""Removes the imports of markers that the passes consumed.

Runs last, and only for text that people keep: under the hook a module keeps all its names.
"""

import ast
import os
import re

from scopeguard._compiler.backend.plan import Plan
from scopeguard._compiler.semantic.bindings import import_binding

_Import = ast.Import | ast.ImportFrom
_READS_GLOBALS = frozenset({"globals", "eval", "exec"})


def remove_unused_imports(plan: Plan) -> None:
    module = plan.module
    uses: dict[str, list[ast.Name]] = {}
    for use in module.index.by_type[ast.Name]:
        uses.setdefault(use.id, []).append(use)
    if os.path.basename(module.source.path) == "__init__.py" or uses.keys() & _READS_GLOBALS:
        return  # others may look its names up
    consumed = {node.id for node in plan.consumed if isinstance(node, ast.Name)}
    texts = [each.value for each in module.nodes(ast.Constant) if isinstance(each.value, str)]
    unquoted = {name for name in consumed if not any(map(_mention_of(name).search, texts))}
    statements: list[_Import] = [*module.nodes(ast.Import), *module.nodes(ast.ImportFrom)]
    for statement in statements:
        if getattr(statement, "is_lazy", False):
            continue  # new in 3.15, and libcst may not parse it
        for alias in statement.names:
            name, dotted = import_binding(statement, alias)
            if dotted.partition(".")[0] != "scopeguard" or name not in unquoted:
                continue
            owner = module.scope_of(statement).owner(name)
            if alias.name in (alias.asname, "scopeguard.install") or owner.is_class:
                continue  # a re-export, or there for its effect
            left = (use for use in uses[name] if use not in plan.consumed)
            if not any(module.scope_of(use).owner(name) is owner for use in left):
                plan.remove(statement, alias)


def _mention_of(name: str) -> re.Pattern[str]:
    """In `__all__`, a quoted annotation or a doctest."""
    return re.compile(rf"^{name}(\.|\[|$)|(>>>|\.\.\.) .*\b{name}\b")
