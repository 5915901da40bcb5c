"""Edits a module at random, and checks that taking the edits out again gives the module back."""

import ast
import io
import random
import tokenize
from collections import Counter

from scopeguard._compiler import limits
from scopeguard._compiler.backend.plan import Plan
from scopeguard._compiler.backend.relocate import relocate
from scopeguard._compiler.backend.transform import transform
from scopeguard._compiler.semantic.module import FORMATTED_STRINGS, Module
from scopeguard._compiler.syntax.source import LINE_END
from scopeguard._compiler.syntax.statements import COMPOUND, suites
from scopeguard._settings import Settings


def check_random_edits(source, seed, share):
    """`share` of the suites get a run put inside an `if`, and of the expressions a call around."""
    module = Module(source)
    plan, chance = Plan(module, Settings()), random.Random(seed)
    for node in ast.walk(module.tree):
        is_clause = isinstance(node, (ast.ExceptHandler, ast.match_case))
        for suite in filter(None, [] if is_clause else suites(node)):
            is_elif = source.segment(suite[0]).startswith("elif") and isinstance(suite[0], ast.If)
            if chance.random() < share and not is_elif:
                first = chance.randrange(len(suite))
                run = suite[first : first + chance.randint(1, 4)]
                plan.replace(run, plan.code("if EDIT:\n    {old}", run[0], old=run))
        if is_value(module, node) and chance.random() < share / 2:
            plan.replace_expression(node, plan.code("EDIT({old:argument})", node, old=node))
    if plan.only_wraps:
        return
    with limits.room_to_recurse(module.index.depth + 60):
        source_map = transform(plan)
        tree = source_map.generated.parse()
        made = sum(isinstance(node, ast.Name) and node.id == "EDIT" for node in ast.walk(tree))
        assert made == len(plan.edits) + len(plan.expression_edits)
        relocate(tree, source_map)
        tree = Undo().visit(tree)
        assert ast.dump(tree) == ast.dump(module.tree)
    for ours, theirs in zip(places(tree), places(module.tree), strict=True):
        assert ours == theirs, (ours, theirs)
    assert comments(source_map.generated) == comments(source)
    assert set(LINE_END.findall(source_map.generated.text)) <= {
        source.newline,
        *LINE_END.findall(source.text),
    }


def is_value(module, node):
    if not isinstance(node, ast.expr) or isinstance(node, (ast.Starred, ast.Slice)):
        return False
    if not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
        return False
    if any(isinstance(each, ast.Slice) for each in getattr(node, "elts", ())):
        return False
    if isinstance(node, ast.Tuple) and isinstance(module.parent(node), ast.ExceptHandler):
        return False
    closed = (ast.pattern, *FORMATTED_STRINGS)
    return not any(isinstance(parent, closed) for parent in module.ancestors(node))


class Undo(ast.NodeTransformer):
    def visit_If(self, node):
        is_edit = getattr(node.test, "id", None) == "EDIT"
        self.generic_visit(node)
        return node.body if is_edit else node

    def visit_Call(self, node):
        is_edit = getattr(node.func, "id", None) == "EDIT"
        self.generic_visit(node)
        return node.args[0] if is_edit else node


def places(tree):
    """Where each node starts, and where it ends unless that may be in a block of ours."""
    pending = [tree]
    for node in pending:
        if not isinstance(node, FORMATTED_STRINGS):
            pending += ast.iter_child_nodes(node)
        if node._attributes:
            yield type(node), node.lineno, node.col_offset
            if type(node) not in COMPOUND and not isinstance(node, ast.ExceptHandler):
                yield type(node), node.end_lineno, node.end_col_offset


def comments(source):
    tokens = tokenize.generate_tokens(io.StringIO(LINE_END.sub("\n", source.text)).readline)
    return Counter(token.string for token in tokens if token.type == tokenize.COMMENT)
