"""Removes the imports of markers that the lowerings consumed.

Runs last, and only for text that people keep: under the hook a module keeps all its names.
"""

import ast
import os
import re
from collections.abc import Collection
from typing import Any

from scopeguard._compiler.backend.pieces import Code
from scopeguard._compiler.backend.plan import Plan
from scopeguard._compiler.semantic.bindings import import_binding
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.syntax.source import LINE_END, Span

_Import = ast.Import | ast.ImportFrom
_COMMENT = re.compile(r"#[^\r\n]*")
_READS_GLOBALS = frozenset({"globals", "eval", "exec"})


def remove_unused_imports(plan: Plan, original: Module) -> None:
    module = plan.module
    once_used = {name.id for name in original.nodes(ast.Name)}
    if os.path.basename(module.source.path) == "__init__.py" or once_used & _READS_GLOBALS:
        return  # others may look its names up
    statements: list[_Import] = [*module.nodes(ast.Import), *module.nodes(ast.ImportFrom)]
    emptied: list[_Import] = []
    for statement in statements:
        unused = [
            index
            for index, alias in enumerate(statement.names)
            if _is_consumed(module, statement, alias, once_used)
        ]
        if len(unused) == len(statement.names):
            emptied.append(statement)
        elif unused:
            _remove_aliases(plan, statement, unused)
    for statement in emptied:
        suite, _ = module.home(statement)
        is_all_of_suite = suite is not module.tree.body and set(suite) <= set(emptied)
        _remove_statement(plan, statement, leave_pass=is_all_of_suite and statement is suite[0])


def _is_consumed(module: Module, statement: _Import, alias: ast.alias, once_used: set[str]) -> bool:
    name, dotted = import_binding(statement, alias)
    if dotted.partition(".")[0] != "scopeguard" or name not in once_used:
        return False
    owner = module.scope_of(statement).owner(name)
    if alias.name in (alias.asname, "scopeguard.install") or owner.is_class:
        return False  # a re-export, or there for its effect
    by_type = module.index.by_type
    uses = (use for use in by_type[ast.Name] if use.id == name)
    if any(module.scope_of(use).owner(name) is owner for use in uses):
        return False
    # `__all__`, a quoted annotation or a doctest.
    mention = re.compile(rf"^{name}(\.|\[|$)|(>>>|\.\.\.) .*\b{name}\b")
    texts = (constant.value for constant in by_type[ast.Constant])
    return not any(isinstance(text, str) and mention.search(text) for text in texts)


def _remove_statement(plan: Plan, statement: _Import, *, leave_pass: bool) -> None:
    source = plan.module.source
    start, end = plan.layout.extent([statement])
    if leave_pass or plan.layout.shares_line(statement):
        plan.replace_span(source.span(statement), plan.code("pass", statement))
    elif comments := _COMMENT.findall(source.text, start, end):
        plan.replace_span(Span(start, end), _lines(plan, statement, comments))
    else:
        line_end = LINE_END.match(source.text, end)
        line = Span(source.line_starts[statement.lineno - 1], line_end.end() if line_end else end)
        plan.replace_span(line, Code((), line))


def _remove_aliases(plan: Plan, statement: _Import, unused: Collection[int]) -> None:
    import libcst  # slower to import than most modules are to rewrite, so only when needed

    source = plan.module.source
    text = source.segment(statement)
    parsed = libcst.parse_module(text)
    node: Any = libcst.ensure_type(parsed.body[0], libcst.SimpleStatementLine).body[0]
    kept = [alias for index, alias in enumerate(node.names) if index not in unused]
    if kept[-1] is not node.names[-1]:
        comma = kept[-1].comma
        if "#" in parsed.code_for_node(comma):
            closing = libcst.SimpleWhitespace(source.indentation(statement.lineno))
            comma = comma.with_deep_changes(comma.whitespace_after, last_line=closing)
        else:
            comma = node.names[-1].comma
        kept[-1] = kept[-1].with_changes(comma=comma)
    shorter = parsed.code_for_node(node.with_changes(names=kept))
    orphans = [comment for comment in _COMMENT.findall(text) if comment not in shorter]
    plan.replace_span(source.span(statement), _lines(plan, statement, [*orphans, shorter]))


def _lines(plan: Plan, at: ast.stmt, texts: list[str]) -> Code:
    return plan.join("\n", (plan.code("{text}", at, text=text) for text in texts), at)
