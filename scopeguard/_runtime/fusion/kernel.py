"""Parses a kernel's text into a graph. Rewritten files hold such texts, so the form is for good:

    lat, h: n = a / sqrt(1 - e2 * sin(lat) ** 2); x = (n + h) * cos(lat); return None, x

The names before the colon are the arguments of `fuse`, and other names are the caller's globals.
A last `return` or bare expression gives the results. Only the last assignment may change an array
that the kernel did not make. To assign an attribute only names a result, for the caller to set.
"""

import ast
import operator
from collections.abc import Hashable
from enum import Enum, auto
from typing import Any, NamedTuple

from scopeguard._runtime.fusion.interruptions import pass_on_interruption


class Declined(Exception):
    """The fused run might differ from the code as written, or would not pay."""


class NodeForm(Enum):
    ARGUMENT = auto()
    CONSTANT = auto()
    GLOBAL = auto()
    ATTRIBUTE = auto()
    ITEM = auto()
    SLICE = auto()
    TUPLE = auto()
    DTYPE = auto()
    OPERATOR = auto()
    CALL = auto()  # the first operand is what is called
    METHOD = auto()
    IN_PLACE = auto()
    STORE = auto()  # of the second operand, into the view that is the first


COMPUTING = frozenset(
    {NodeForm.OPERATOR, NodeForm.CALL, NodeForm.METHOD, NodeForm.IN_PLACE, NodeForm.STORE}
)


class Node(NamedTuple):
    form: NodeForm
    detail: Any  # a name, a constant, or a function of `operator`
    operands: tuple[int, ...] = ()


class Kernel(NamedTuple):
    nodes: list[Node]  # the arguments first, and each node after its operands
    results: int | tuple[int, ...]
    unnamed_right: frozenset[int]  # products whose right operand is a temporary with no name


_OPERATORS: dict[type[ast.AST], Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


def parse_kernel(text: str) -> Kernel:
    header, _, body = text.partition(":")
    builder = _GraphBuilder(header.replace(",", " ").split())
    try:
        *statements, last = ast.parse(body.strip()).body
        if not isinstance(last, ast.Return | ast.Expr):
            statements, last = [*statements, last], ast.Return(None)
        for statement in statements:
            builder.execute(statement)
        results = builder.results(last.value or ast.Constant(None))
    except (SyntaxError, ValueError, KeyError) as error:
        pass_on_interruption(error)
        raise Declined from error
    return Kernel(builder.nodes, results, frozenset(builder.unnamed_right))


class _GraphBuilder:
    def __init__(self, parameters: list[str]) -> None:
        self.nodes = [Node(NodeForm.ARGUMENT, name) for name in parameters]
        self.bound = {name: index for index, name in enumerate(parameters)}
        self.known: dict[Hashable, int] = {}
        self.unnamed_right: set[int] = set()

    def execute(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                pairs = zip(targets, [self.own(value) for value in values], strict=True)
                self.bound.update((ast.unparse(target), index) for target, index in pairs)
            case ast.Assign([ast.Name() | ast.Attribute() as target], value):
                self.bound[ast.unparse(target)] = self.own(value)
            case ast.Assign([ast.Subscript() as target], value):
                stored = self.shared(value)
                self.add(Node(NodeForm.STORE, None, (self.shared(target), stored)))
            case ast.AugAssign(target, operation, value):
                operands = self.shared(target), self.shared(value)
                is_made = self.nodes[operands[0]].form in COMPUTING
                if is_made and [*self.bound.values()].count(operands[0]) > 1:
                    raise Declined  # its other name would not see the change
                node = Node(NodeForm.IN_PLACE, _OPERATORS[type(operation)], operands)
                self.bound[ast.unparse(target)] = self.add(node)
            case _:
                raise Declined

    def results(self, value: ast.expr) -> int | tuple[int, ...]:
        return tuple(map(self.own, value.elts)) if isinstance(value, ast.Tuple) else self.own(value)

    def add(self, node: Node) -> int:
        self.nodes.append(node)
        return len(self.nodes) - 1

    def shared(self, expression: ast.expr) -> int:
        """The same operation on the same operands is done once."""
        return self._index(expression, may_share=True)

    def own(self, expression: ast.expr) -> int:
        """What gets a name must be an array of its own."""
        return self._index(expression, may_share=False)

    def _index(self, expression: ast.expr, *, may_share: bool) -> int:
        is_target = isinstance(expression, ast.Name | ast.Attribute)
        if is_target and (bound := self.bound.get(ast.unparse(expression))) is not None:
            return bound
        node = self._folded(self._node(expression))
        index = self._intern(node) if may_share else self.add(node)
        self.known.setdefault(_identity(node), index)
        match expression:
            case ast.BinOp(op=ast.Mult(), right=ast.BinOp() | ast.UnaryOp() | ast.Call()):
                self.unnamed_right.add(index)
        return index

    def _intern(self, node: Node) -> int:
        if _identity(node) not in self.known:
            self.known[_identity(node)] = self.add(node)
        return self.known[_identity(node)]

    def _node(self, expression: ast.expr) -> Node:
        match expression:
            case ast.Constant(value):
                return Node(NodeForm.CONSTANT, value)
            case ast.Name(name):
                return Node(NodeForm.GLOBAL, name)
            case ast.Attribute(owner, name):
                return self._of(NodeForm.ATTRIBUTE, name, owner)
            case ast.Subscript(owner, index):
                return self._of(NodeForm.ITEM, None, owner, index)
            case ast.Slice(lower, upper, step):
                parts = (part or ast.Constant(None) for part in (lower, upper, step))
                return self._of(NodeForm.SLICE, None, *parts)
            case ast.Tuple(items):
                return self._of(NodeForm.TUPLE, None, *items)
            case ast.UnaryOp(operation, operand):
                return self._of(NodeForm.OPERATOR, _OPERATORS[type(operation)], operand)
            case ast.BinOp(left, operation, right) | ast.Compare(left, [operation], [right]):
                return self._of(NodeForm.OPERATOR, _OPERATORS[type(operation)], left, right)
            case ast.Call(ast.Attribute(array, "astype"), [dtype], []):
                operands = self.shared(array), self._intern(self._of(NodeForm.DTYPE, None, dtype))
                return Node(NodeForm.METHOD, "astype", operands)
            case ast.Call(ast.Attribute(array, "clip"), [lowest, highest], []):
                return self._of(NodeForm.METHOD, "clip", array, lowest, highest)
            case ast.Call(function, arguments, []):
                return self._of(NodeForm.CALL, None, function, *arguments)
        raise Declined

    def _of(self, form: NodeForm, detail: object, *operands: ast.expr) -> Node:
        return Node(form, detail, tuple(map(self.shared, operands)))

    def _folded(self, node: Node) -> Node:
        """An index such as `[1:-1, 2:]` is built once, and not for every run."""
        operands = [self.nodes[index] for index in node.operands]
        if any(operand.form is not NodeForm.CONSTANT for operand in operands):
            return node
        values = [operand.detail for operand in operands]
        if node.form is NodeForm.SLICE:
            return Node(NodeForm.CONSTANT, slice(*values))
        if node.form is NodeForm.TUPLE:
            return Node(NodeForm.CONSTANT, tuple(values))
        if node.detail is operator.neg and type(values[0]) in (int, float):
            return Node(NodeForm.CONSTANT, -values[0])
        return node


def _identity(node: Node) -> Hashable:
    """Constants that are equal need not be the same: 1, 1.0 and True, or 0.0 and -0.0."""
    return repr(node.detail) if node.form is NodeForm.CONSTANT else node
