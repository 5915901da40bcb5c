"""The worklist solver, which carries immutable states along a graph until nothing changes.

It always takes the pending step that comes first, so a loop settles before the code after it is
looked at, and a step outside any loop is looked at once.
"""

from abc import ABC, abstractmethod
from heapq import heappop, heappush
from typing import Generic, TypeVar

from scopeguard._compiler.semantic.graph import Edge, EdgeKind, Graph, Step
from scopeguard._compiler.semantic.graph_steps import binds_in_stages

State = TypeVar("State")


class Dataflow(ABC, Generic[State]):
    """One question about a body. States are compared with `==`, and never changed in place.

    Joins must stop growing after finitely many rounds.
    """

    is_proof = False  # whether to follow remote edges too

    @abstractmethod
    def join(self, first: State, second: State) -> State: ...

    @abstractmethod
    def transfer(self, step: Step, state: State) -> State | None:
        """The state on the far side of a step that finishes, or None if it cannot finish."""

    def interrupted(self, step: Step, before: State, after: State | None) -> State | None:
        """Forwards: the state when the step raises, or None to say that it does not."""
        if after is not None and after is not before and binds_in_stages(step):
            return self.join(before, after)
        return before

    def along(self, step: Step, edge: Edge, state: State) -> State | None:
        """Forwards: what taking any other edge shows, or None where it cannot be taken."""
        return state


def solve_forwards(
    graph: Graph, dataflow: Dataflow[State], start: State, first: Step | None = None
) -> dict[Step, State]:
    """The state on arriving at each step that `first`, or else the graph's start, leads to."""
    first = first or graph.start
    states = {first: start}
    pending = _Worklist(graph, 1)
    pending.add(first)
    while step := pending.take():
        before = states[step]
        after = dataflow.transfer(step, before)
        for edge in step.edges:
            if edge.remote and not dataflow.is_proof:
                continue
            if edge.kind is EdgeKind.RAISE:
                state = dataflow.interrupted(step, before, after)
            else:
                state = None if after is None else dataflow.along(step, edge, after)
            if state is not None and _absorb(states, edge.target, state, dataflow):
                pending.add(edge.target)
    return states


def solve_backwards(graph: Graph, dataflow: Dataflow[State], end: State) -> dict[Step, State]:
    """The state on arriving at each step, from what follows it.

    `end` holds at both exits, and must add nothing to a join. A step that raises is taken to have
    had no effect, so what holds at its handler is joined in after its transfer.
    """
    states = dict.fromkeys(graph.steps, end)
    pending = _Worklist(graph, -1)
    for each in graph.steps:
        pending.add(each)
    while step := pending.take():
        after = raising = end
        for edge in step.edges:
            if edge.remote and not dataflow.is_proof:
                continue
            if edge.kind is EdgeKind.RAISE:
                raising = states[edge.target]
            else:
                after = dataflow.join(after, states[edge.target])
        before = dataflow.transfer(step, after)
        state = raising if before is None else dataflow.join(before, raising)
        if _absorb(states, step, state, dataflow):
            for earlier, _ in graph.predecessors[step]:
                pending.add(earlier)
    return states


def _absorb(states: dict[Step, State], step: Step, state: State, dataflow: Dataflow[State]) -> bool:
    """Join a state into a step's, and say whether that changed it."""
    if step in states:
        known = states[step]
        if state is known or (state := dataflow.join(known, state)) is known or state == known:
            return False
    states[step] = state
    return True


class _Worklist:
    def __init__(self, graph: Graph, direction: int) -> None:
        self._steps = graph.steps
        self._direction = direction
        self._heap: list[int] = []
        self._members: set[Step] = set()

    def add(self, step: Step) -> None:
        if step not in self._members:
            self._members.add(step)
            heappush(self._heap, step.index * self._direction)

    def take(self) -> Step | None:
        if not self._heap:
            return None
        step = self._steps[abs(heappop(self._heap))]
        self._members.remove(step)
        return step
