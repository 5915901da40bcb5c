"""SG301: a `@noraise` function that visibly raises. It reports only what it can show."""

import ast
import builtins
from collections.abc import Iterator

from scopeguard._compiler.analysis.noraise.functions import NORAISE, definition_of, is_bare_function
from scopeguard._compiler.reports import Diagnostic, Label
from scopeguard._compiler.semantic.control import graph_of
from scopeguard._compiler.semantic.graph import Action, Edge, EdgeKind, Leaving, Step
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.semantic.solver import Dataflow, solve_forwards
from scopeguard._compiler.syntax.statements import FUNCTIONS, is_docstring

# What is being raised: each cause, with the built-in class if that is what it raises.
InFlight = frozenset[tuple[ast.AST, type | None]]


def promise_diagnostics(module: Module) -> Iterator[Diagnostic]:
    for function in (node for node in module.scopes if isinstance(node, FUNCTIONS)):
        for promise in function.decorator_list:
            if module.qualified(promise) == NORAISE:
                graph = graph_of(module, function)
                escaping = solve_forwards(graph, _Raising(module), frozenset()).get(graph.raised)
                if escaping:
                    yield Diagnostic(
                        "SG301",
                        "error",
                        min(module.location(cause) for cause, _ in escaping),
                        f"`{function.name}` is declared `@noraise`, but this raises",
                        "handle the case without raising, or remove `@noraise`",
                        (Label(module.location(promise), "promised here"),),
                    )


class _Raising(Dataflow[InFlight]):
    def __init__(self, module: Module) -> None:
        self._module = module

    def join(self, first: InFlight, second: InFlight) -> InFlight:
        return first | second

    def transfer(self, step: Step, state: InFlight) -> InFlight:
        swallows = any(edge.kind is EdgeKind.SWALLOW and not edge.remote for edge in step.edges)
        return frozenset() if swallows else state

    def along(self, step: Step, edge: Edge, state: InFlight) -> InFlight:
        if step.action is Action.CATCH and edge.kind is EdgeKind.FALSE:
            return frozenset(each for each in state if not self._may_catch(step.node.type, each[1]))
        # Only cleanup carries an exception on, and a `return` or a `break` in it ends that.
        is_cleanup = step.leaving is Leaving.EXCEPTION and step.action is not Action.CATCH
        goes_on = is_cleanup and not isinstance(step.node, (ast.Return, ast.Break, ast.Continue))
        return state if goes_on or edge.kind is EdgeKind.PROPAGATE else frozenset()

    def interrupted(self, step: Step, before: InFlight, after: InFlight | None) -> InFlight:
        match step.node:
            case ast.Assert() if step.action is Action.FAIL:
                return frozenset({(step.node, AssertionError)})
            case ast.Raise(error):
                return frozenset({(step.node, self._builtin_class(error))})
            case ast.Expr(value) | ast.Assign(value=value) | ast.Return(value):
                match value:
                    case ast.BinOp(_, ast.Div() | ast.FloorDiv(), ast.Constant(0)):
                        return frozenset({(value, ZeroDivisionError)})
                    case ast.Call(callee) if raised := self._only_raise(callee):
                        return frozenset({(value, self._builtin_class(raised.exc))})
        return frozenset()

    def _only_raise(self, callee: ast.expr) -> ast.Raise | None:
        """The statement, where the callee is a function of this module that only raises."""
        function = definition_of(self._module, callee)
        if function is None or not is_bare_function(self._module, function):
            return None
        body = function.body[is_docstring(function.body[0]) :]
        return body[0] if len(body) == 1 and isinstance(body[0], ast.Raise) else None

    def _builtin_class(self, exception: ast.expr | None) -> type | None:
        if isinstance(exception, ast.Call):
            exception = exception.func
        package, _, name = ((exception and self._module.qualified(exception)) or "").partition(".")
        found = getattr(builtins, name, None) if package == "builtins" else None
        return found if isinstance(found, type) else None

    def _may_catch(self, caught: ast.expr | None, kind: type | None) -> bool:
        if isinstance(caught, ast.Tuple):
            return any(self._may_catch(each, kind) for each in caught.elts)
        base = self._builtin_class(caught)
        return base is None or kind is None or issubclass(kind, base)
