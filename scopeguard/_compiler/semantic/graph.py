"""The control-flow graph of one body: its steps, and every way from one to the next.

Code in a `finally` has a step for each way of leaving the `try`, so a `return` that passes
through it goes on returning. Control flow inside an expression is the client's to follow, apart
from the `and`, `or` and `not` of a condition, which become branches.
"""

import ast
from collections import defaultdict
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

Loop = ast.For | ast.AsyncFor | ast.While


class Action(Enum):
    """What a step does. Each comment names the step's `node`."""

    START = auto()  # the definition, lambda or module: binds the parameters
    RUN = auto()  # a simple statement or a definition, whole; a lambda's body is a `return`
    TEST = auto()  # an expression: branches on its truth
    FAIL = auto()  # an `assert`: evaluates its message, and raises
    ITERATE = auto()  # a `for`: evaluates the iterable
    ADVANCE = auto()  # a `for`: branches on whether there is another item
    REPEAT = auto()  # a loop: an iteration has ended, and the next may begin
    ENTER = auto()  # a `withitem`: evaluates and enters the manager
    EXIT = auto()  # a `withitem`: leaves the manager, in the way that `leaving` names
    CATCH = auto()  # an `ExceptHandler`: evaluates the type, and branches on whether it fits
    UNBIND = auto()  # an `ExceptHandler`: deletes its name
    SUBJECT = auto()  # a `match`: evaluates the subject
    CASE = auto()  # a `match_case`: branches on whether the pattern fits
    BIND = auto()  # a `for`, `withitem`, `ExceptHandler` or `match_case`: binds its targets
    RERAISE = auto()  # a `try`: the exception that its `finally` or handlers interrupted goes on
    RETURNED = auto()  # as START: the body has returned
    RAISED = auto()  # as START: an exception has left the body


class Leaving(Enum):
    """Why cleanup is running."""

    FALLING_THROUGH = auto()
    RETURN = auto()
    BREAK = auto()
    CONTINUE = auto()
    EXCEPTION = auto()


class EdgeKind(Enum):
    NEXT = auto()
    TRUE = auto()
    FALSE = auto()
    # The step did not finish. At a `yield` or an `await`, this is also the way by which a
    # generator is closed and a task is cancelled.
    RAISE = auto()
    PROPAGATE = auto()  # the step finished, and an earlier exception goes on
    SWALLOW = auto()  # a manager has swallowed the exception


class Edge(NamedTuple):
    kind: EdgeKind
    target: "Step"
    # Possible, but nothing suggests it: an unknown manager swallows, a patched `sys.exit` returns,
    # or `x = y` is interrupted. A proof must follow such an edge, and a finding must not.
    remote: bool = False


class Step:
    __slots__ = ("action", "edges", "index", "leaving", "loops", "node", "statement")

    def __init__(
        self,
        action: Action,
        node: ast.AST,
        statement: ast.AST,
        loops: tuple[Loop, ...] = (),
        leaving: Leaving | None = None,
    ) -> None:
        self.action = action
        self.node: Any = node  # the action says which type
        self.statement = statement  # the innermost that holds the node
        self.loops = loops  # those whose body holds the step, outermost first
        self.leaving = leaving  # set in a `finally`, and for EXIT and UNBIND
        self.edges: list[Edge] = []
        self.index = -1  # its place in `Graph.steps`

    def __repr__(self) -> str:
        return f"<{self.action.name} {self.index} at line {getattr(self.statement, 'lineno', 0)}>"


class Graph:
    """`steps` are about in source order: only an edge from a REPEAT leads to an earlier one."""

    def __init__(self, steps: list[Step]) -> None:
        self.steps = steps
        self.start, self.returned, self.raised = steps[0], steps[-2], steps[-1]
        for index, step in enumerate(steps):
            step.index = index

    def steps_of(self, node: ast.AST) -> list[Step]:
        """The steps of a statement's own line, or with this very node, reachable or not."""
        return self._by_node.get(node, [])

    @cached_property
    def _by_node(self) -> dict[ast.AST, list[Step]]:
        found = defaultdict(list)
        for step in self.steps:
            for key in {step.node, step.statement}:
                found[key].append(step)
        return found

    @cached_property
    def predecessors(self) -> dict[Step, list[tuple[Step, Edge]]]:
        found: dict[Step, list[tuple[Step, Edge]]] = {step: [] for step in self.steps}
        for step in self.steps:
            for edge in step.edges:
                found[edge.target].append((step, edge))
        return found
