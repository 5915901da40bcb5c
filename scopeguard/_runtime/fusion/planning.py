"""Divides a kernel's work into stages, one for each large shape, and leaves the rest to NumPy.

A smaller operand, as in `sin(lat[:, None]) * lon`, is so computed once and not once for each row.
"""

from collections.abc import Callable
from math import prod
from typing import Any, NamedTuple

from scopeguard._runtime.fusion.kernel import Declined, Kernel, NodeForm
from scopeguard._runtime.fusion.layout import Axes, Layout
from scopeguard._runtime.fusion.lowering import lower_stage
from scopeguard._runtime.fusion.operations import as_written
from scopeguard._runtime.fusion.stages import Stage, Writing
from scopeguard._runtime.fusion.terms import Term, by_size, find_terms, settle_order, shapes_of


class Unfused(NamedTuple):
    """One operation that NumPy itself performs."""

    node: int
    function: Callable[..., Any]
    operands: tuple[int, ...]
    changes_first: bool
    expected: Term

    def run(self, values: list[Any], flags: int, shape: Axes | None) -> None:
        operands = [values[index] for index in self.operands]
        if self.changes_first:
            operands[0] = operands[0].copy("K")
        result = values[self.node] = self.function(*operands)
        found, expected = Layout(result.shape, result.strides), self.expected.layout
        is_laid_out = (
            result.flags.c_contiguous
            if shape
            else found.stretched(found.shape) == expected.stretched(expected.shape)
            or not result.size
        )
        if result.dtype.char != self.expected.type or not is_laid_out:
            raise Declined  # a stage would read it wrongly


class Schedule(NamedTuple):
    steps: list[tuple[Stage | Unfused, list[int]]]  # each with the nodes that it is the last to use

    def run(self, values: list[Any], flags: int, shape: Axes | None) -> None:
        """Computes the pending values. `shape` is given if all arrays have it, in C order."""
        for step, finished in self.steps:
            step.run(values, flags, shape)
            for index in finished:
                values[index] = None


def plan(kernel: Kernel, values: list[Any], large_size: int, writing: Writing) -> Schedule:
    shapes = shapes_of(kernel, values)
    if all(prod(shape) < large_size for shape in shapes.values()):
        raise Declined
    terms = find_terms(kernel, values, shapes)
    orders = settle_order(terms)
    results = {kernel.results} if isinstance(kernel.results, int) else set(kernel.results)
    steps: list[tuple[Stage | Unfused, list[Term]]] = []
    for shape in sorted(orders, key=by_size):
        alike = [term for term in terms if term.shape == shape]
        fused = _fusable(alike, orders[shape]) if prod(shape) >= large_size else []
        steps += [(_unfused(kernel, term), [term]) for term in alike if term not in fused]
        if fused:
            outside = [source for term in terms if term not in fused for source in term.sources]
            kept = results | {source.node for source in outside}
            steps.append((lower_stage(fused, orders[shape], kept, writing), fused))
    if not any(isinstance(step, Stage) for step, _ in steps):
        raise Declined
    if terms[-1].target and terms[-1] not in steps[-1][1]:
        raise Declined  # nothing may be able to fail once the target has changed
    last_use = {
        source.node: position
        for position, (_, done) in enumerate(steps)
        for term in done
        for source in term.sources
        if source.operation and source.node not in results
    }
    return Schedule(
        [
            (step, [node for node, last in last_use.items() if last == position])
            for position, (step, _) in enumerate(steps)
        ]
    )


def _fusable(terms: list[Term], order: Axes) -> list[Term]:
    """Of terms with one shape. What NumPy must do itself goes first, with all that it needs."""
    unfused: set[Term] = set()
    for term in reversed(terms):
        if term in unfused or _needs_numpy(term, order):
            unfused |= {term, *term.sources}
    fused = [term for term in terms if term not in unfused]
    # Outside an expression NumPy cannot reuse a temporary, so each unfused term is a small loss.
    return fused if len(fused) >= max(2, len(terms) - len(fused)) else []


def _needs_numpy(term: Term, order: Axes) -> bool:
    assert term.operation is not None
    if term.operation.is_integer_power:
        return term.operation.operands[1].is_array
    # A block is contiguous, so it gets the same loop only if the whole arrays are.
    return term.operation.depends_on_strides and not all(
        source.shape == term.shape and source.layout.is_contiguous(order, source.itemsize)
        for source in term.sources
    )


def _unfused(kernel: Kernel, term: Term) -> Unfused:
    if term.target:
        raise Declined
    node = kernel.nodes[term.node]
    changes_first = node.form is NodeForm.IN_PLACE and term.sources[0].node == node.operands[0]
    function = (
        as_written(node) if changes_first or node.form is not NodeForm.IN_PLACE else node.detail
    )
    return Unfused(term.node, function, node.operands, changes_first, term)
