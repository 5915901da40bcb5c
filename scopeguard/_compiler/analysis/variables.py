"""What several rewrites must be certain of: what a name is, and who can see it."""

import ast

from scopeguard._compiler.library import Role, Row, covers
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.semantic.namespaces import Namespace, body_of
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.syntax.expressions import last_name
from scopeguard._compiler.syntax.statements import DEFINITIONS

_NAMESPACE_READERS = ("locals", "vars", "dir", "eval", "exec")
# A definition's header counts too, since its annotations are lazy. `type X = ...` is new in 3.12.
_CLOSURES = (*DEFINITIONS, ast.Lambda, getattr(ast, "TypeAlias", ast.Lambda))


def may_run_later(module: Module, node: ast.AST, owner: ast.AST) -> bool:
    """Whether a closure or a generator inside `owner` runs the node, when its caller chooses."""
    for parent in module.ancestors(node):
        if parent is owner:
            break
        is_lazy = isinstance(parent, ast.GeneratorExp) and not is_consumed_at_once(module, parent)
        if is_lazy or isinstance(parent, _CLOSURES):
            return True
    return False


def is_consumed_at_once(module: Module, generator: ast.GeneratorExp) -> bool:
    """Whether it is the only operand of a function that reads it and does not keep it."""
    call = module.parent(generator)
    if not isinstance(call, ast.Call) or call.args != [generator]:
        return False
    rows = certain_rows(module, call.func)
    if isinstance(call.func, ast.Attribute) and isinstance(call.func.value, ast.Constant):
        rows = module.project.library.rows(f".{call.func.attr}")  # `", ".join(...)`
    reads = any(row.trait == "iterable" and covers(row.reads, 0) for row in rows)
    return reads and not any(row.wraps or row.keeps for row in rows)


def certain_rows(module: Module, expression: ast.expr) -> tuple[Row, ...]:
    """The library's rows for what every binding agrees that this is, the most exact first."""
    dotted, library = module.qualified(expression), module.project.library
    names = [dotted, f"{dotted.partition('.')[0]}.*"] if dotted and dotted[0] != "." else []
    return tuple(row for name in names for row in library.rows(name))


def is_certainly(module: Module, expression: ast.expr, role: Role) -> bool:
    return any(role in row.roles for row in certain_rows(module, expression))


def has_two_spellings(body: Namespace, name: str) -> bool:
    """In a class, `__x` and `_Class__x` are one variable, which we would track as two."""
    if "__" not in name:
        return False
    scope = body.scope
    others = {*body.mentions, *scope.bindings, *scope.globals, *scope.nonlocals} - {name}
    pairs = (sorted((name, other), key=len) for other in others)
    return any(short.startswith("__") and long.endswith(short) for short, long in pairs)


def why_no_temporaries(module: Module, home: ast.AST) -> str | None:
    """What would notice a new variable in a `def`, a `class` or the module."""
    if isinstance(home, ast.ClassDef):
        return "a temporary in a class body would become a member of the class"
    reader = _namespace_readers(body_of(module, module.tree)).get(home)
    return reader and f"`{reader}` would see a temporary"


@summary({})
def _namespace_readers(top: Namespace) -> dict[ast.AST, str]:
    module, readers = top.module, {}
    by_type = module.index.by_type
    named = [each for each in by_type.get(ast.Name, ()) if each.id in _NAMESPACE_READERS]
    named += (each for each in by_type.get(ast.Attribute, ()) if each.attr in _NAMESPACE_READERS)
    for node in named:
        if module.may_be(node, f"builtins.{(name := last_name(node))}"):
            match module.parent(node):
                case ast.Call(callee, [first, *_]) if callee is node and name in ("vars", "dir"):
                    if not isinstance(first, ast.Starred):
                        continue  # it reads that object instead
            scope = module.scope_of(node)
            # From 3.12 a comprehension shares the frame around it.
            while scope.parent and scope.node not in module.scopes:
                scope = scope.parent
            readers[scope.node] = str(name)
    return readers
