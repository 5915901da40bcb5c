"""Ways out that the graph has, but that a program often cannot take."""

import ast
from itertools import takewhile

from scopeguard._compiler.checks.leaks.failures import UNNAMED, tries_around
from scopeguard._compiler.checks.leaks.obligations import (
    Holding,
    Obligation,
    Outcome,
    enclosing,
    is_parameter,
    is_within,
    spelling,
    start,
)
from scopeguard._compiler.semantic.namespaces import Namespace
from scopeguard._compiler.syntax.statements import LOOPS


def is_far_fetched(
    body: Namespace, obligation: Obligation, outcome: Outcome, way: ast.AST | None
) -> bool:
    """For a way out that loses a resource which other ways end. None is the end of the body."""
    assert obligation.call is not None
    acquiring, leaving = enclosing(body, obligation.call), enclosing(body, way)
    guards, tests = _tests_only_in(acquiring, leaving), _tests_only_in(leaving, acquiring)
    is_next_round = way is obligation.call or way in acquiring
    return (
        any(isinstance(each, ast.ExceptHandler) for each in acquiring)  # it takes two mishaps
        or (isinstance(way, ast.Call) and _may_exclude_each_other(guards, tests))
        or any(_is_for_what_was_passed(body, each, outcome) for each in tests)
        or (is_next_round and _is_retried(acquiring))
        or (isinstance(way, ast.Raise) and _is_last_resort(way, leaving))
        or _needs_an_empty_loop(
            body, outcome, None if is_next_round else way, {*acquiring, *leaving}
        )
    )


def is_foreseen(body: Namespace, outcome: Outcome, holding: Holding) -> bool:
    """Whether a handler around the failing call ends it. We cannot tell which handler would run."""
    if holding.cause != UNNAMED or not isinstance(call := holding.culprit, ast.Call):
        return False
    tries = tries_around(body, call).intersection(enclosing(body, call))
    handlers = [handler for each in tries for handler in each.handlers]
    return any(is_within(ending, each) for ending in outcome.endings for each in handlers)


def _tests_only_in(these: list[ast.AST], others: list[ast.AST]) -> list[ast.expr]:
    return [each.test for each in these if isinstance(each, ast.If) and each not in others]


def _may_exclude_each_other(guards: list[ast.expr], tests: list[ast.expr]) -> bool:
    """Whether it is acquired on one condition, and the call is made on another."""
    return bool(guards) and not set(map(ast.dump, tests)) <= set(map(ast.dump, guards))


def _is_for_what_was_passed(body: Namespace, test: ast.expr, outcome: Outcome) -> bool:
    """After `source = open(source)`, a check of `source` is there for the caller's own stream."""
    names = outcome.holders.intersection(map(spelling, ast.walk(test)))
    return any(is_parameter(body, each) for each in names)


def _is_retried(acquiring: list[ast.AST]) -> bool:
    """A loop around a `try` mostly goes round again only if the acquisition failed."""
    inside = takewhile(lambda each: not isinstance(each, LOOPS), acquiring)
    return any(isinstance(each, ast.Try) and each.handlers for each in inside)


def _is_last_resort(way: ast.Raise, leaving: list[ast.AST]) -> bool:
    """Whether it is in the `else` of a loop, or of an `if` and `elif` that list every case."""
    match leaving:
        case [ast.For(orelse=rest), *_]:
            return way in rest
        case [ast.If(orelse=rest) as last, ast.If(orelse=[only]), *_]:
            return way in rest and only is last
    return False


def _needs_an_empty_loop(
    body: Namespace, outcome: Outcome, way: ast.AST | None, shared: set[ast.AST]
) -> bool:
    """Whether each round of an earlier loop would have ended it."""
    for ending in outcome.endings:
        apart = (each for each in enclosing(body, ending) if each not in shared)
        choices = [each for each in apart if isinstance(each, (ast.If, *LOOPS))]
        is_earlier = way is None or start(ending) < start(way)
        if is_earlier and choices and all(_is_in_rounds(ending, each) for each in choices):
            return True
    return False


def _is_in_rounds(node: ast.AST, loop: ast.AST) -> bool:
    return isinstance(loop, LOOPS) and is_within(node, loop.body[0], loop.body[-1])
