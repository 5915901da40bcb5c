"""One kernel's text, made into a function by each of the peers."""

import ast
import functools
import hashlib
import importlib
import inspect
import sys
from pathlib import Path

from benchmarks.fusion.kernels import CASES

BUILT = Path(__file__).parents[2] / "build" / "pythran"


def fused(function):
    """As `--region` makes it."""
    from scopeguard._compiler.pipeline import translate
    from scopeguard._compiler.syntax.source import Source
    from scopeguard._settings import Settings

    text = f"from __future__ import annotations\nimport numpy as np\n{inspect.getsource(function)}"
    namespace = dict(function.__globals__)
    exec(translate(Source(text), Settings(), region=True).code(), namespace)
    return namespace[function.__name__]


def with_numba(function):
    import numba

    return numba.njit(error_model="numpy")(function)


def with_pythran(function):
    return getattr(pythran_module(), function.__name__)


@functools.cache
def pythran_module():
    """Built for this processor and with its SIMD library, as its manual advises."""
    text = "import numpy as np\n"
    for function, axes in {(each, len(shape(1000))) for each, shape in CASES.values()}:
        array = f"float64[{','.join(':' * axes)}]" + " order(C)" * (axes == 2)
        text += f"#pythran export {function.__name__}({array}, {array}, {array})\n"
        text += inspect.getsource(function)
    name = "kernels_" + hashlib.sha256("".join(sorted(text.split())).encode()).hexdigest()[:12]
    if not any(BUILT.glob(f"{name}.*")):
        import pythran

        BUILT.mkdir(parents=True, exist_ok=True)
        flags = ["-O3", "-march=native", "-DUSE_XSIMD", "-w"]
        target = str(BUILT / f"{name}.so")
        pythran.compile_pythrancode(name, text, output_file=target, extra_compile_args=flags)
    sys.path.append(str(BUILT))
    return importlib.import_module(name)


class _Operands(ast.NodeTransformer):
    """Gives each slice a name, since numexpr has no subscripts."""

    def __init__(self):
        self.values = {}

    def visit_Attribute(self, node):
        return ast.Name(node.attr)

    def visit_Name(self, node):
        self.values[node.id] = node.id
        return node

    def visit_Subscript(self, node):
        name = f"slice{len(self.values)}"
        self.values[name] = ast.unparse(node)
        return ast.Name(name)


def with_numexpr(function):
    """One `evaluate` for each statement, with `out=` wherever that is right."""
    import numexpr

    definition = ast.parse(inspect.getsource(function)).body[0]
    lines = [f"def kernel({ast.unparse(definition.args)}):"]
    lines += [f"    {_as_numexpr(statement)}" for statement in definition.body]
    namespace = {"evaluate": numexpr.evaluate}
    exec("\n".join(lines), namespace)
    return namespace["kernel"]


def _as_numexpr(statement):
    value = statement.value
    if isinstance(value, ast.Name | ast.Subscript):
        return ast.unparse(statement)
    target = getattr(statement, "target", None) or getattr(statement, "targets", [None])[0]
    written = target and ast.unparse(target)
    is_direct = isinstance(statement, ast.AugAssign)
    if isinstance(target, ast.Subscript):
        is_direct |= all(getattr(each, "id", "") != target.value.id for each in ast.walk(value))
    if isinstance(statement, ast.AugAssign):
        value = ast.BinOp(target, statement.op, value)
    operands = _Operands()
    text = ast.unparse(operands.visit(value))
    values = ", ".join(f"{name!r}: {source}" for name, source in operands.values.items())
    if is_direct:
        return f"evaluate({text!r}, {{{values}}}, out={written})"
    return f"{f'{written} =' if written else 'return'} evaluate({text!r}, {{{values}}})"
