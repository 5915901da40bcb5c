"""Gives a guard to each `for` statement over a lock-counted container.

It runs after the other markers are lowered and before watching. The lock is held for exactly as
long as the container's own iterator would hold it, so a loop left as written behaves the same.
"""

from scopeguard._compiler.analysis.guards import GuardedLoop, guarded_loops
from scopeguard._compiler.backend.plan import Plan

_GUARDED = """
    {guard} = {rt}.LoopGuard()
    try:
        {loop}
    finally:
        {guard}.release()
"""


def lower_guards(plan: Plan) -> None:
    for loop in guarded_loops(plan.module):
        if reason := plan.claim(loop.statement, blocks=len(loop.containers)):
            plan.decline("loop", loop.statement, f"{reason}; its iterator holds the lock instead")
        else:
            _guard(plan, loop)
            _explain(plan, loop)


def _guard(plan: Plan, loop: GuardedLoop) -> None:
    statement = loop.statement
    method = "each" if statement.iter in loop.containers else "over"
    option = ", stepwise=True" if loop.unknown_code else ""
    over = f"{{guard}}.{method}({{it}}{option})"
    guards = [plan.fresh("guard", statement) for _ in loop.containers]
    for guard, container in zip(guards, loop.containers, strict=True):
        plan.replace_expression(container, plan.code(over, container, guard=guard, it=container))

    # A `try` for each, so that one guard's LockError cannot keep another's lock held.
    code = plan.code("{loop}", statement, loop=[statement])
    for guard in reversed(guards):
        code = plan.code(_GUARDED, statement, guard=guard, loop=code)
    plan.replace(statement, code)

    if statement.orelse:
        first = statement.orelse[:1]
        template = "".join(f"{guard}.release()\n" for guard in guards) + "{first}"
        plan.replace(first, plan.code(template, statement, first=first))


def _explain(plan: Plan, loop: GuardedLoop) -> None:
    facts = (f"{shape.shown_by} shows a {shape.kind}" for shape in loop.containers.values())
    evidence = " and ".join(dict.fromkeys(facts))
    if loop.unknown_code is None:
        plan.decide("loop", loop.statement, "guarded, on the native iterator", evidence)
    else:
        reason = f"{evidence}, and other code runs that could resize it around its methods"
        outcome = "guarded, checked at each step"
        plan.decide("loop", loop.statement, outcome, reason, cause=loop.unknown_code)
