"""Notices that somebody has edited a rewritten file's own lines, and not the kernel above them.

Fusing would then give large arrays the old formula, so that kernel is never run.
"""

import ast
import linecache
import re
from functools import cache

_ESCAPE = re.compile(r"""(\\[\\'"\nnrtxuU])|\\""")


def is_current(text: str, path: str) -> bool:
    return text not in _outdated_kernels(path)


@cache
def _outdated_kernels(path: str) -> frozenset[str]:
    source = "".join(linecache.getlines(path))
    if ".fused()" not in source:  # the hook's output is always current, and is spared the parse
        return frozenset()
    # An invalid escape has had its warning, which parsing would repeat.
    source = _ESCAPE.sub(lambda found: found[1] or "\\\\", source)
    try:
        choices = [n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.If | ast.IfExp)]
        return frozenset(
            text for choice in choices for text in _kernels(choice.test) if _differs(text, choice)
        )
    except SyntaxError:  # it is being edited, and is not the code that runs
        return frozenset()


def _kernels(test: ast.expr) -> list[str]:
    texts = []
    for node in ast.walk(test):
        match node:
            case ast.Call(ast.Attribute(attr="fuse"), [ast.Constant(str(text)), *_]):
                texts.append(text)
    return texts


def _differs(text: str, choice: ast.If | ast.IfExp) -> bool:
    written = choice.orelse if isinstance(choice, ast.If) else [ast.Expr(choice.orelse)]
    offered = ast.parse(text.partition(":")[2].strip()).body
    returns = any(isinstance(statement, ast.Return) for statement in written)
    offered = [each for each in offered if returns or not isinstance(each, ast.Return)]
    return [*map(ast.dump, offered)] != [*map(ast.dump, written)]
