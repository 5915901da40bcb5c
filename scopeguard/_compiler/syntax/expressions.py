"""What the form of an expression shows, whatever its names mean."""

import ast
from collections.abc import Iterator, Sequence

from scopeguard._compiler.syntax.statements import FUNCTIONS

# Each makes a new list, set or dictionary.
DISPLAYS = (ast.List, ast.Set, ast.Dict, ast.ListComp, ast.SetComp, ast.DictComp)
SUSPENSIONS = (ast.Yield, ast.YieldFrom, ast.Await, ast.AsyncFor, ast.AsyncWith)


def constant(expression: ast.AST | None) -> object:
    return expression.value if isinstance(expression, ast.Constant) else None


def last_name(expression: ast.AST | None) -> str | None:
    """`b` for both `b` and `a.b`."""
    return getattr(expression, "attr", None) or getattr(expression, "id", None)


def unsubscripted(annotation: ast.expr) -> ast.expr:
    """`Box`, for both `Box` and `Box[int]`."""
    return annotation.value if isinstance(annotation, ast.Subscript) else annotation


def arguments_of(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]


def index_parts(index: ast.expr) -> list[ast.expr]:
    return index.elts if isinstance(index, ast.Tuple) else [index]


def has_slice(index: ast.expr) -> bool:
    return any(isinstance(part, ast.Slice) or constant(part) is ... for part in index_parts(index))


def operation(statement: ast.AugAssign) -> ast.BinOp:
    """`x += y` as `x + y`."""
    return ast.copy_location(ast.BinOp(statement.target, statement.op, statement.value), statement)


def captures(pattern: ast.pattern) -> list[str]:
    """The names that a `case` binds."""
    found = (
        getattr(each, "name", None) or getattr(each, "rest", None) for each in ast.walk(pattern)
    )
    return [name for name in found if name]


def own_nodes(body: Sequence[ast.AST]) -> Iterator[ast.AST]:
    """What runs when `body` does, in source order: not the bodies of functions that it defines."""
    pending: list[ast.AST] = [*reversed(body)]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, (ast.Name, ast.Constant)):
            continue
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Lambda):
            children = [node.args]
        elif isinstance(node, FUNCTIONS):
            children = [child for child in children if not isinstance(child, ast.stmt)]
        pending.extend(reversed(children))
