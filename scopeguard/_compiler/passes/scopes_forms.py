"""The code that a scope becomes.

Where a run-time test finds that the value is not what the evidence said, a stand-in takes its
place in the same code, so the body is written only once.
"""

import ast
import sys
from functools import partial
from typing import NamedTuple

from scopeguard._compiler.analysis import scopes
from scopeguard._compiler.analysis.scopes import AffineClass, Evidence, File, ScopedCall, With
from scopeguard._compiler.backend.code import Code, Hole
from scopeguard._compiler.backend.plan import Plan
from scopeguard._compiler.semantic import markers
from scopeguard._compiler.syntax.expressions import last_name

_STRAIGHT_LINE = """
    {start}
    {body}
    {end}
"""
_FALLS_THROUGH = """
    {start}
    try:
        {unpack}
        {body}
    except {BaseException} as {error}:
        {unwind}
    else:
        {end}
"""
_JUMPS_OUT = """
    {start}
    {live} = True
    try:
        {unpack}
        {body}
    except {BaseException} as {error}:
        {live} = False
        {unwind}
    finally:
        if {live}:
            {end}
"""
# Loops, not next(): CPython resumes the generator in line, and looks for no signal afterwards.
_START_GENERATOR = """
    {held} = {value}
    for {bound} in {held}:
        break
    else:
        {rt}.did_not_yield()
"""
_END_GENERATOR = """
    for {yielded} in {held}:
        {rt}.did_not_stop({held})
"""


class SharedNames:
    """The generated names that several scopes use."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._errors: dict[ast.AST, str] = {}
        self._classes: dict[tuple[ast.ClassDef, bool], str] = {}

    def error(self, statement: With) -> str:
        """Handlers hold no user code, so one name serves a whole function."""
        home = self._plan.module.scope_of(statement).node
        if home not in self._errors:
            self._errors[home] = self._plan.fresh("error", statement)
        return self._errors[home]

    def affine_class(self, evidence: AffineClass, is_async: bool) -> str:
        """A second name for the class, which `mock.patch` does not reach."""
        plan, definition = self._plan, evidence.definition
        if (definition, is_async) not in self._classes:
            name = plan.fresh(f"{definition.name}_type", plan.module.tree)
            self._classes[definition, is_async] = name
            blank_lines = 2 if plan.module.parent(definition) is plan.module.tree else 1
            code = plan.code(
                '{definition}\n{gap}\n{name} = {rt}.affine_class({cls}, "{method}"{option})',
                definition,
                definition=[definition],
                gap=[plan.code("", definition)] * blank_lines,
                name=name,
                cls=definition.name,
                method=evidence.method,
                option=", is_async=True" if is_async else "",
            )
            plan.replace(definition, code)
        return self._classes[definition, is_async]


class _Bookends(NamedTuple):
    """How an inline scope starts and ends."""

    start: Code
    end: Code
    unwind: str  # the call that ends it while `{error}` propagates
    may_swallow: bool = True


class ScopeWriter:
    """Writes one `scoped(...)` item around a body."""

    def __init__(
        self,
        plan: Plan,
        names: SharedNames,
        statement: With,
        acquired: ScopedCall,
        evidence: Evidence | None,
    ) -> None:
        self._plan = plan
        self._names = names
        self._statement = statement
        self._acquired = acquired
        self._evidence = evidence
        self._is_async = isinstance(statement, ast.AsyncWith)
        self._fresh = partial(plan.fresh, near=statement)
        self._holder = partial(self._fresh, holds_value=True)
        target = acquired.target
        self._hint = target.id if isinstance(target, ast.Name) else _hint(acquired.value, "value")
        # Any other target may fail to bind, which counts as a failure of the body.
        is_simple = target is None or isinstance(target, ast.Name)
        self._name: Hole = target if is_simple else self._holder("bound")
        self._unpack = None
        if target and not is_simple:
            self._unpack = plan.code("{to} = {name}", target, to=target, name=self._name)

    def straight_line(self, body: Hole) -> Code:
        steps = self._steps(has_calls=False)
        return self._code(_STRAIGHT_LINE, start=steps.start, body=body, end=steps.end)

    def inline(self, body: Hole, *, jumps: bool) -> Code:
        steps = self._steps(has_calls=True)
        error = self._names.error(self._statement)
        call = steps.unwind
        unwind = f"if not {call}:\n    raise" if steps.may_swallow else f"{call}\nraise"
        return self._code(
            _JUMPS_OUT if jumps else _FALLS_THROUGH,
            start=steps.start,
            live=self._fresh(f"{self._hint}_live") if jumps else None,
            body=body,
            error=error,
            unwind=self._code(unwind, error=error),
            end=steps.end,
        )

    def _steps(self, *, has_calls: bool) -> _Bookends:
        if terminal := self._acquired.terminal:
            if scopes.is_surely_callable(self._plan.module, terminal):
                return self._known_terminal(terminal, has_calls)
            return self._any_terminal(terminal)
        if isinstance(self._evidence, AffineClass):
            return self._affine_class(self._evidence)
        value = self._acquired.value
        if self._is_async or isinstance(self._evidence, File) or not isinstance(value, ast.Call):
            return self._entered()
        return self._driven(value)

    def _known_terminal(self, terminal: ast.expr, has_calls: bool) -> _Bookends:
        target = self._acquired.target
        if scopes.keeps_its_value(self._plan.module, self._statement, target):
            held, lines = self._hint, ["{name} = {value}"]
        else:
            held = self._holder(self._hint)
            lines = [f"{held} = {{name}} = {{value}}" if target else f"{held} = {{value}}"]
        if has_calls or self._is_async or not isinstance(terminal, ast.Name):
            # The terminal is the one that the name meant on entry, whatever the body rebinds.
            is_lambda = isinstance(terminal, ast.Lambda)
            end = self._fresh(_hint(terminal, "end"), holds_value=is_lambda)
            lines.append(
                f"{end} = "
                + ("{rt}.as_terminal({terminal:argument})" if is_lambda else "{terminal}")
            )
        else:
            end = terminal.id
        start = self._code("\n".join(lines), terminal=terminal)
        return _Bookends(start, self._call(f"{end}({held})"), _unwind(held, end), may_swallow=False)

    def _any_terminal(self, terminal: ast.expr) -> _Bookends:
        held, end = self._holder(self._hint), self._holder(_hint(terminal, "end"))
        test = f"{self._builtin('callable')}({end})"
        start = self._code(
            f"{held} = {{value}}\n{end} = {{terminal}}\n{{check}}",
            terminal=terminal,
            check=self._check(f"not {test}", held, end, f"{held}, {end}"),
        )
        return _Bookends(start, self._call(f"{end}({held})"), _unwind(held, end))

    def _affine_class(self, evidence: AffineClass) -> _Bookends:
        held = self._holder(self._hint)
        kind = f"{self._builtin('type')}({held})"
        expected = self._names.affine_class(evidence, self._is_async)
        arguments = f'{held}, method="{evidence.method}"'
        check = self._check(f"{kind} is not {expected}", held, held, arguments)
        start = self._code(f"{held} = {{value}}\n{{check}}", check=check)
        method = scopes.method_of(self._plan.module, evidence.definition, evidence.method)
        end = self._call(f"{held}.{evidence.method}()")
        if self._is_async and not isinstance(method, ast.AsyncFunctionDef):
            # mypy refuses to pass on a method's None, unless the call goes through a variable.
            bound = self._holder(evidence.method)
            end = self._code(
                f"{bound} = {held}.{evidence.method}\n{{call}}", call=self._call(f"{bound}()")
            )
        return _Bookends(start, end, _unwind(held))

    def _check(self, mismatch: str, held: str, replaced: str, arguments: str) -> Code:
        """Bind the name. On a mismatch, put a stand-in in place of `replaced` too."""
        stand_in = self._bind_pair(replaced, f"{{await}}{{rt}}.stand_in{{_async}}({arguments})")
        otherwise = f"else:\n    {{name}} = {held}" if self._name else ""
        return self._code(f"if {mismatch}:\n    {stand_in}\n{otherwise}")

    def _driven(self, call: ast.Call) -> _Bookends:
        held, yielded = self._fresh(self._hint), self._fresh("yielded", holds_value=not self._name)
        callee = self._code("{rt}.generator_of({callee:argument})", at=call.func, callee=call.func)
        self._plan.replace_expression(call.func, callee)
        start = self._code(_START_GENERATOR, held=held, bound=self._name or yielded)
        end = self._code(_END_GENERATOR, held=held, yielded=yielded)
        return _Bookends(start, end, f"{{rt}}.throw_into({held}, {{error}})")

    def _entered(self) -> _Bookends:
        held = self._fresh(self._hint, holds_value=not isinstance(self._evidence, File))
        enter = self._code("{await}{rt}.enter{_async}({value:argument})", at=self._acquired.call)
        start = self._code(self._bind_pair(held, "{enter}"), enter=enter)
        end = f"await {held}.aclose()" if self._is_async else f"{held}.close()"
        return _Bookends(start, self._code(end), _unwind(held))

    def _bind_pair(self, second: str, pair: str) -> str:
        if self._name is not None:
            return f"{{name}}, {second} = {pair}"
        return f"{second} = ({pair})[1]" if self._is_async else f"{second} = {pair}[1]"

    def _call(self, terminal_call: str) -> Code:
        if self._is_async:
            return self._code(f"await {{rt}}.awaited({terminal_call})")
        return self._code(terminal_call)

    def _builtin(self, name: str) -> str:
        scope = self._plan.module.scope_of(self._statement)
        if markers.qualified(ast.Name(name), scope) == f"builtins.{name}":
            return name
        return f"{self._plan.names.runtime}.builtins.{name}"

    def _code(self, template: str, at: ast.AST | None = None, **holes: Hole) -> Code:
        holes |= {
            "value": self._acquired.value,
            "name": self._name,
            "unpack": self._unpack,
            "BaseException": self._builtin("BaseException"),
            "await": "await " if self._is_async else "",
            "_async": "_async" if self._is_async else "",
        }
        at = at or _where_python_blames(self._statement, self._acquired.call)
        return self._plan.code(template, at, cleanup=None, **holes)


def plain_with(plan: Plan, statement: With, items: list[ast.withitem], body: Hole) -> Code:
    """The items of a statement that stay as they are, in a `with` of their own."""
    holes: dict[str, Hole] = {"body": body}
    written = []
    for number, item in enumerate(items):
        holes |= {f"manager{number}": item.context_expr, f"target{number}": item.optional_vars}
        manager = f"{{manager{number}}}"
        if isinstance(item.context_expr, ast.Tuple):  # on its own, `(a, b)` would be two items
            manager = f"({manager})"
        written.append(f"{manager} as {{target{number}}}" if item.optional_vars else manager)
    header = ", ".join(written)
    if items[0].context_expr.lineno != items[-1].context_expr.lineno:
        header = "(\n" + "".join(f"    {each},\n" for each in written) + ")"
    keyword = "async with" if isinstance(statement, ast.AsyncWith) else "with"
    at = _where_python_blames(statement, items[0].context_expr)
    return plan.code(f"{keyword} {header}:\n    {{body}}", at, cleanup=None, **holes)


def _unwind(*resource: str) -> str:
    return f"{{await}}{{rt}}.unwind{{_async}}({{error}}, {', '.join(resource)})"


def _where_python_blames(statement: With, manager: ast.expr) -> ast.AST:
    """Where this interpreter's tracebacks and tracers place `__enter__` and `__exit__`."""
    is_precise = sys.version_info >= (3, 13, 1) or (3, 12, 6) <= sys.version_info < (3, 13)
    return manager if is_precise else statement


def _hint(expression: ast.expr, default: str) -> str:
    """A word from the expression, to name the temporary that holds it."""
    while isinstance(expression, (ast.Call, ast.Await)):
        expression = expression.func if isinstance(expression, ast.Call) else expression.value
    word = last_name(expression) or ""
    return word.strip("_").lower() if word.isascii() and word.strip("_") else default
