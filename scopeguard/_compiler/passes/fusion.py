"""Offers each run of elementwise work in a region to the runtime, before the user's own lines.

Those lines stay, and run whenever the runtime declines, so every error and warning comes from them.
This runs after the passes that replace statements, and keeps away from what they have edited.
"""

import ast
from collections import defaultdict
from typing import Any

from scopeguard._compiler.analysis.fusion import kernels
from scopeguard._compiler.analysis.fusion.expressions import is_slice
from scopeguard._compiler.analysis.fusion.kernels import KernelText
from scopeguard._compiler.analysis.fusion.runs import Member
from scopeguard._compiler.analysis.fusion.sites import Findings, FusedExpression, bodies_in_regions
from scopeguard._compiler.analysis.regions import sites
from scopeguard._compiler.analysis.watching.extent import Extent
from scopeguard._compiler.backend.plan import AS_WRITTEN, Plan
from scopeguard._compiler.passes.regions import REGION_BLOCKS, enclose_in_region
from scopeguard._compiler.semantic.module import Function, Module
from scopeguard._compiler.syntax.statements import FUNCTIONS, LOOPS

_FUSED = "one pass over memory"
_WIDEST_CALL = 72


def lower_fusion(plan: Plan) -> None:
    module = plan.module
    bodies = bodies_in_regions(module, everywhere=plan.region)
    if not bodies or not (plan.settings.fuse or plan.region):
        return
    edited, extent = _edited(plan), Extent(module, everywhere=True)
    marked = {site.statement for site in sites.find_sites(module)}
    for scope, suites in bodies.items():
        if extent.obstacle(suites[0][0]):  # such as a JIT, which could not follow our call
            continue
        found = Findings(module, scope, edited)
        for suite in suites:
            found.search(suite)
        if plan.settings.fuse:
            _Offers(plan, found).lower_all()
        function = scope.node
        is_implicit = plan.region and isinstance(function, FUNCTIONS) and function not in marked
        if is_implicit and (found.runs or found.expressions):
            assert isinstance(function, FUNCTIONS)
            _make_region(plan, function)


def _edited(plan: Plan) -> set[ast.AST]:
    """What earlier passes have changed, with all that holds it."""
    nodes: set[ast.AST] = {*plan.insertions, *plan.expression_edits, *plan.never_wrapped}
    nodes.update(wrap.node for wrap in plan.wraps)
    nodes.update(each for edit in plan.edits if not edit.encloses for each in edit.statements)
    return nodes.union(*map(plan.module.ancestors, nodes))


def _make_region(plan: Plan, function: Function) -> None:
    if sites.is_resumable(function):
        plan.decline("region", function, "only a wrapper could open it for each resumption")
    elif obstacle := plan.claim(function, blocks=REGION_BLOCKS):
        plan.decline("region", function, obstacle)
    else:
        enclose_in_region(plan, function, function)
        plan.decide("region", function, "inline region", "it has something to fuse")


class _Offers:
    def __init__(self, plan: Plan, found: Findings) -> None:
        self._plan, self._found, self._variables = plan, found, found.variables
        scope = found.variables.scope
        self._hides_locals = bool(scope.parent) and not plan.names.why_no_temporaries(scope.node)
        self._switches: defaultdict[ast.stmt, list[str]] = defaultdict(list)  # by outermost loop

    def lower_all(self) -> None:
        plan = self._plan
        for run in self._found.runs:
            self._lower_run(run)
        for expression in self._found.expressions:
            self._lower_expression(expression)
        for loop, names in self._switches.items():
            plan.insert_before(loop, plan.code("{names} = False", loop, names=" = ".join(names)))
        for node, (cause, reason, advice) in self._found.stopped:
            said = f"`{_shortened(ast.unparse(cause))}` {reason}"
            plan.decide("fusion", node, AS_WRITTEN, said, lowered=False, advice=advice, cause=cause)

    def _lower_expression(self, found: FusedExpression) -> None:
        plan, node = self._plan, found.node
        test, holes = self._test(kernels.kernel_of_expression(node, self._variables), node)
        template = f"{{rt}}.fused() if {test} else {{written}}"
        template = template if _stands_alone(plan.module, node) else f"({template})"
        plan.replace_expression(node, plan.code(template, node, written=node, **holes))
        plan.decide("fusion", node, _FUSED, f"{found.work} operations, if they are on large arrays")

    def _lower_run(self, run: list[Member]) -> None:
        plan, last = self._plan, run[-1]
        statements = [member.statement for member in run]
        names = list(dict.fromkeys(n for each in statements for n in kernels.names_assigned(each)))
        attributes = [each for each in last.targets if isinstance(each, ast.Attribute)]
        unneeded = [name for name in names if not self._is_needed(name, last.statement, attributes)]
        if isinstance(last.statement, ast.Return):
            if len(unneeded) < len(names):
                return self._lower_run(run[:-1]) if len(run) > 1 else None
            results, taking = [], plan.code("return {rt}.fused()", last.statement)
        else:
            # An old value is let go of, as the assignment would have done.
            targets = [n for n in names if n not in unneeded or self._may_be_bound(n, statements)]
            targets += map(ast.unparse, attributes)
            results = ["None" if target in unneeded else target for target in targets]
            taking = plan.code(
                "{targets} = {rt}.fused()" if targets else "{rt}.fused()",
                attributes[0] if attributes else last.statement,  # a setter may warn or raise
                targets=", ".join(targets),
            )
        kernel = kernels.kernel_of_run(statements, results, self._variables)
        test, holes = self._test(kernel, statements[0])
        holes["taking"] = [taking]
        template = f"if {test}:\n    {{taking}}\nelse:\n    {{written}}"
        plan.replace(statements, plan.code(template, statements[0], written=statements, **holes))
        plan.decide("fusion", statements[0], _FUSED, _describe(run, unneeded))

    def _is_needed(self, name: str, last: ast.stmt, attributes: list[ast.Attribute]) -> bool:
        """`attributes` are assigned after the kernel, by code that reads names and may raise."""
        variables = self._variables
        return (
            not self._hides_locals
            or variables.is_needed_after(name, last)
            or any(name in kernels.names_read(ast.Expr(each)) for each in attributes)
            or (bool(attributes) and variables.is_needed_if_it_raises(name, last))
        )

    def _may_be_bound(self, name: str, run: list[ast.Assign | ast.AugAssign | ast.Return]) -> bool:
        return any(binding.node not in run for binding in self._variables.scope.lookup(name))

    def _test(self, kernel: KernelText, site: ast.AST) -> tuple[str, dict[str, Any]]:
        """A template that runs the kernel, and its holes."""
        arguments = ", ".join(kernel.arguments)
        pieces = [f"{arguments}:", *(f" {line};" for line in kernel.lines)]
        pieces[-1] = pieces[-1].removesuffix(";")
        rest = ", {arguments}" if arguments else ""
        if len(kernel.lines) == 1 or len("".join(pieces)) + len(arguments) <= _WIDEST_CALL:
            pieces, call = ["".join(pieces)], f"{{rt}}.fuse({{text0}}{rest})"
        else:
            pieces[:2] = ["".join(pieces[:2])]
            lines = "\n".join(f"    {{text{number}}}" for number in range(len(pieces)))
            call = f"{{rt}}.fuse(\n{lines}{rest}\n)"
        holes = {f"text{number}": _quoted(piece) for number, piece in enumerate(pieces)}
        if switch := self._switch(site):
            call = f"{switch} is not None and ({switch} := {call})"
        return call, holes | {"arguments": arguments}

    def _switch(self, site: ast.AST) -> str | None:
        """In a loop, a local that turns to None if the site has no arrays, and then skips it."""
        module = self._plan.module
        if not (self._hides_locals and module.in_loop(site)):
            return None
        loops = [
            each
            for each in module.ancestors(site)
            if isinstance(each, LOOPS) and module.scope_of(each) is self._variables.scope
        ]
        name = self._plan.fresh("fused", site)
        self._switches[loops[-1]].append(name)
        return name


def _stands_alone(module: Module, node: ast.expr) -> bool:
    """Whether a conditional expression in its place needs no parentheses of its own."""
    if isinstance(module.parent(node), ast.stmt | ast.keyword | ast.Tuple | ast.List):
        return True
    text, (start, end) = module.source.text, module.source.span(node)
    return text[start - 1] + text[end : end + 1] == "()"


def _quoted(text: str) -> str:
    is_plain = text.isascii() and text.isprintable() and not {'"', "\\"} & set(text)
    return f'"{text}"' if is_plain else ascii(text)


def _shortened(text: str) -> str:
    return text if len(text) <= 40 else f"{text[:37]}..."


def _describe(run: list[Member], unneeded: list[str]) -> str:
    first, last = run[0].statement, run[-1].statement
    lines = f" in lines {first.lineno} to {last.end_lineno}" if len(run) > 1 else ""
    said = f"{sum(member.work for member in run)} operations{lines}, if they are on large arrays"
    if any(map(is_slice, run[-1].targets)):
        said += "; the result goes straight into the slice"
    if unneeded:
        said += f"; no array is made for {', '.join(f'`{name}`' for name in unneeded)}"
    return said
