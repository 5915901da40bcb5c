"""The shape, dtype and memory order of every array in one run of a kernel."""

from dataclasses import dataclass
from math import prod
from typing import Any

from numpy import broadcast_shapes, can_cast, dtype, ndarray

from scopeguard._runtime.fusion import layout
from scopeguard._runtime.fusion.interruptions import pass_on_interruption
from scopeguard._runtime.fusion.kernel import COMPUTING, Declined, Kernel, NodeForm
from scopeguard._runtime.fusion.layout import Axes, Layout
from scopeguard._runtime.fusion.operations import CAST, Operand, Operation, example_of, resolve
from scopeguard._runtime.fusion.reading import PENDING


@dataclass(eq=False)
class Term:
    """An array: one that the kernel was given, or one that it computes by `operation`."""

    node: int
    type: str
    layout: Layout
    operation: Operation | None = None
    sources: tuple["Term", ...] = ()  # the operands that are arrays
    target: "Term | None" = None  # the given array that it is stored into

    @property
    def shape(self) -> Axes:
        return self.layout.shape

    @property
    def itemsize(self) -> int:
        return dtype(self.type).itemsize


def shapes_of(kernel: Kernel, values: list[Any]) -> dict[int, Axes]:
    """Of each node that is still to be computed."""
    shapes: dict[int, Axes] = {}
    for index, node in enumerate(kernel.nodes):
        if values[index] is PENDING:
            given = {values[i].shape for i in node.operands if type(values[i]) is ndarray}
            given |= {shapes[i] for i in node.operands if i in shapes}
            try:
                shapes[index] = broadcast_shapes(*given) if len(given) > 1 else given.pop()
            except ValueError as error:
                pass_on_interruption(error)
                raise Declined from error
    return shapes


def find_terms(kernel: Kernel, values: list[Any], shapes: dict[int, Axes]) -> list[Term]:
    """The computed ones, in order, each laid out as if in C order."""
    terms: dict[int, Term] = {}
    for index, shape in shapes.items():
        node = kernel.nodes[index]
        for operand in node.operands:
            if type(array := values[operand]) is ndarray and array.ndim and operand not in terms:
                terms[operand] = Term(operand, array.dtype.char, Layout(array.shape, array.strides))
        examples = [example_of(terms[i].type) if i in terms else values[i] for i in node.operands]
        operation = resolve(node, list(map(Operand, node.operands, examples)))
        sources = tuple(terms[each.node] for each in operation.operands if each.is_array)
        term = Term(index, operation.result_type, Layout(shape, ()), operation, sources)
        if node.form in (NodeForm.IN_PLACE, NodeForm.STORE) and node.operands[0] in terms:
            is_last = not any(later.form in COMPUTING for later in kernel.nodes[index + 1 :])
            _write_into(term, terms[node.operands[0]], is_last=is_last)
        term.layout = layout.contiguous(shape, layout.c_order(shape), term.itemsize)
        _check_bits(kernel, term, terms)
        terms[index] = term
    return [terms[index] for index in shapes]


def _write_into(term: Term, old: Term, *, is_last: bool) -> None:
    assert term.operation is not None
    is_assignment = term.operation.name == CAST
    if old.shape != term.shape or not (is_assignment or can_cast(term.type, old.type, "same_kind")):
        raise Declined
    term.type = old.type
    if old.operation is None:
        if not is_last or old.layout.overlaps_itself(old.itemsize):
            raise Declined
        term.target = old


def _check_bits(kernel: Kernel, term: Term, terms: dict[int, Term]) -> None:
    """Declines where the bits depend on something that only the code as written decides."""
    assert term.operation is not None
    last = terms.get(term.operation.operands[-1].node)
    if last is None or last.operation is None:
        return
    # NumPy may swap the operands to reuse the right one, and a complex product rounds unevenly.
    if term.node in kernel.unnamed_right and last.type in "FD":
        raise Declined
    # These show the sign of a computed NaN, which depends on the order of a loop's instructions.
    if term.operation.name in ("signbit", "copysign") and last.type in "fd":
        raise Declined


def settle_order(terms: list[Term]) -> dict[Axes, Axes]:
    """Gives each term the layout that NumPy would, and returns the order for each shape."""
    orders: dict[Axes, Axes] = {}
    for shape in sorted({term.shape for term in terms}, key=by_size):
        alike = [term for term in terms if term.shape == shape]
        given = [source.layout for term in alike for source in term.sources if source not in alike]
        order = orders[shape] = layout.common_order(shape, given) or ()
        if not order:
            raise Declined
        for term in alike:
            assert term.operation is not None
            # `astype` sorts the axes by stride, so a broadcast axis would go innermost.
            needs_guide = order != layout.c_order(shape) or term.operation.name == CAST
            term.layout = layout.contiguous(shape, order, term.itemsize)
            if needs_guide and not any(source.layout.fills(shape) for source in term.sources):
                raise Declined
    return orders


def by_size(shape: Axes) -> tuple[bool, int, int]:
    """An order of shapes in which each comes after all that can be broadcast to it."""
    return 0 in shape, prod(length or 2 for length in shape), len(shape)
