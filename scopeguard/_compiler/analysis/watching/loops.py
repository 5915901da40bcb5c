"""The loops, and the lazy readers such as `map`, that could run over a changeable container."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from scopeguard._compiler.analysis.watching.reading import Reading
from scopeguard._compiler.semantic.module import FORMATTED_STRINGS

_UNCHANGING = (ast.Tuple, ast.GeneratorExp, ast.Constant, ast.Lambda, *FORMATTED_STRINGS)
# No call, no suspension, no inner loop, and no attribute or item, which may be computed on demand.
_QUIET = (
    *(ast.Assign, ast.AugAssign, ast.If, ast.Break, ast.Continue, ast.Pass, ast.Return),
    *(
        ast.Name,
        ast.Constant,
        ast.Tuple,
        ast.BinOp,
        ast.UnaryOp,
        ast.BoolOp,
        ast.Compare,
        ast.IfExp,
    ),
    *(ast.operator, ast.unaryop, ast.boolop, ast.cmpop, ast.expr_context),
)


class LoopSite(NamedTuple):
    site: ast.AST  # the `for` statement, or the iterable of any other kind of loop
    iterable: ast.expr
    containers: list[ast.expr]  # those behind the iterable that could change
    is_quiet: bool  # between its steps it only computes with variables


def find_loops(reading: Reading) -> Iterator[LoopSite]:
    for kind in (ast.For, ast.comprehension, ast.YieldFrom):
        for loop in reading.by_type.get(kind, ()):
            iterable = loop.value if kind is ast.YieldFrom else loop.iter
            if not getattr(loop, "is_async", 0) and (containers := _changeable(reading, iterable)):
                site = iterable if kind is ast.comprehension else loop
                yield LoopSite(site, iterable, containers, _is_quiet(reading, loop))


def find_readers(reading: Reading) -> Iterator[ast.Call]:
    """The calls of `map`, `filter` and `itertools` between whose steps other code can run."""
    for call in reading.by_type.get(ast.Call, ()):
        if call.args and reading.has(call.func, "reads_lazily"):
            values = [each for each in call.args if not _is_inert(reading, each)]
            is_one_step = len(values) == 1 and _is_read_at_once(reading, call)
            if not is_one_step and any(_changeable(reading, each) for each in values):
                yield call


def _is_quiet(reading: Reading, loop: ast.AST) -> bool:
    match loop, reading.module.parent(loop):
        case ast.For(target, _, body), _:
            parts: list[ast.AST] = [target, *body]
        case ast.comprehension(), ast.ListComp() | ast.SetComp() | ast.DictComp() as whole:
            last = whole.generators[-1]
            made = (each for each in ast.iter_child_nodes(whole) if isinstance(each, ast.expr))
            parts = [last.target, *last.ifs, *made] if loop is last else [last]
        case _:
            return False
    return all(isinstance(node, _QUIET) for part in parts for node in ast.walk(part))


def _changeable(reading: Reading, iterable: ast.expr) -> list[ast.expr]:
    return [each for each in reading.stepped_through(iterable) if _may_change(reading, each)]


def _may_change(reading: Reading, value: ast.expr) -> bool:
    if isinstance(value, ast.Subscript):
        return not isinstance(value.slice, ast.Slice)
    if isinstance(value, _UNCHANGING) or reading.is_new_container(value):
        return False
    return not (
        isinstance(value, ast.Call) and reading.has(value.func, "immutable", "reads_lazily")
    )


def _is_inert(reading: Reading, value: ast.expr) -> bool:
    """Whether it is a constant, or a function such as `str` that changes no container."""
    return isinstance(value, ast.Constant) or reading.has(value, "only_computes")


def _is_read_at_once(reading: Reading, reader: ast.Call) -> bool:
    """As in `list(map(str, items))`, which is one loop inside C code."""
    consumer = reading.module.parent(reader)
    if not isinstance(consumer, ast.Call) or consumer.args != [reader] or consumer.keywords:
        return isinstance(consumer, ast.Starred)
    rows = reading.rows(consumer.func)
    return any(row.reads for row in rows) and not any(row.wraps for row in rows)
