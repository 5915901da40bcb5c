"""Calls of the runtime around expressions, applied as edits or straight to the `ast` tree.

The latter is the hook's short cut for a module that is only watched. It saves importing libcst,
printing the text, parsing it and moving every node back, which is most of a cold import.
"""

import ast
from typing import Any

from scopeguard._compiler.backend.plan import Plan, Wrap
from scopeguard._compiler.syntax.index import CHILD_FIELDS


def wraps_to_edits(plan: Plan) -> None:
    source = plan.module.source
    for node, function, leading in reversed(plan.wraps):
        words = (f'"{each}"' if isinstance(each, str) else source.segment(each) for each in leading)
        start = f"{function}({''.join(f'{word}, ' for word in words)}"
        call = plan.code("{rt}.{start}{value:argument})", node, start=start, value=node)
        plan.expression_edits[node].insert(0, call)


def wrap_tree(plan: Plan) -> None:
    """Changes the plan's tree, after which its module's facts are stale."""
    outermost: dict[ast.expr, ast.expr] = {}
    # Of two wraps of one node the earlier goes outside, as it does in the text.
    for wrap in reversed(plan.wraps):
        inside = outermost.get(wrap.node, wrap.node)
        outermost[wrap.node] = _call(plan.names.runtime, wrap, inside)
    for parent in {plan.module.index.parents[node] for node in outermost}:
        for field in CHILD_FIELDS[type(parent)]:
            value = getattr(parent, field)
            if type(value) is list:
                value[:] = [outermost.get(child, child) for child in value]
            elif value in outermost:
                setattr(parent, field, outermost[value])


def _call(runtime: str, wrap: Wrap, inside: ast.expr) -> ast.expr:
    at: dict[str, Any] = {name: getattr(wrap.node, name) for name in wrap.node._attributes}
    leading = [
        ast.Constant(each, **at) if isinstance(each, str) else ast.Name(each.id, ast.Load(), **at)
        for each in wrap.leading
    ]
    function = ast.Attribute(ast.Name(runtime, ast.Load(), **at), wrap.function, ast.Load(), **at)
    return ast.Call(function, [*leading, inside], [], **at)
