"""Gives a guard to each `for` statement over a lock-counted container.

The lock is held for exactly as long as the container's own iterator would hold it, so a loop left
as written behaves the same.
"""

from scopeguard._compiler.analysis.guards import GuardedLoop, guarded_loops
from scopeguard._compiler.backend.plan import Plan
from scopeguard._compiler.backend.source_map import Cleanup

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
    over = f"{{guard}}.{method}({{it:argument}}{option})"
    guards = [plan.fresh("guard", statement) for _ in loop.containers]
    for guard, container in zip(guards, loop.containers, strict=True):
        plan.replace_expression(container, plan.code(over, container, guard=guard, it=container))

    # A `try` for each, so that one guard's LockError cannot keep another's lock held.
    for guard in guards:
        code = plan.code(_GUARDED, statement, cleanup=Cleanup.GUARD, guard=guard, loop=[statement])
        plan.replace(statement, code)
        if statement.orelse:
            plan.insert_before(statement.orelse[0], plan.code(f"{guard}.release()", statement))


def _explain(plan: Plan, loop: GuardedLoop) -> None:
    facts = (f"{shape.shown_by} shows a {shape.kind}" for shape in loop.containers.values())
    evidence = " and ".join(dict.fromkeys(facts))
    if loop.unknown_code is None:
        plan.decide("loop", loop.statement, "guarded, on the native iterator", evidence)
    else:
        reason = f"{evidence}, and other code runs that could resize it around its methods"
        outcome = "guarded, checked at each step"
        plan.decide("loop", loop.statement, outcome, reason, cause=loop.unknown_code)
