"""Groups the statements of a suite into runs that one kernel can do."""

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scopeguard._compiler.analysis.fusion.expressions import Expressions, is_slice
from scopeguard._compiler.analysis.fusion.kernels import names_assigned, names_read
from scopeguard._compiler.analysis.fusion.variables import Variables

LEAST_WORK = 2  # one operation alone has no temporary to save
_MOST_WORK = 80  # keeps a kernel within the evaluator's slots


class Member(NamedTuple):
    """A statement that a kernel can do."""

    statement: ast.Assign | ast.AugAssign | ast.Return
    targets: list[ast.expr]
    values: list[ast.expr]
    work: int


class Runs:
    def __init__(self, variables: Variables, expressions: Expressions) -> None:
        self._variables, self._expressions = variables, expressions

    def among(self, statements: Sequence[ast.stmt]) -> Iterator[list[Member]]:
        """Runs of neighbours. A lone assignment or `return` is none, as its expression will do."""
        for stretch in self._stretches(statements):
            for run in _joined_by_names(stretch):
                while run and not run[-1].work:
                    run.pop()
                while run and not run[0].work:
                    del run[0]
                is_run = len(run) > 1 or any(map(writes_in_place, run))
                if is_run and sum(member.work for member in run) >= LEAST_WORK:
                    yield run

    def _stretches(self, statements: Sequence[ast.stmt]) -> Iterator[list[Member]]:
        stretch: list[Member] = []
        made: set[str] = set()  # the names of arrays that will not exist while the kernel runs
        for statement in statements:
            member = self._member(statement)
            if member is None or not self._can_follow(member, stretch, made):
                yield stretch
                stretch, made = [], set()
            if member is None:
                continue
            stretch.append(member)
            if self._must_be_last(member, made):
                yield stretch
                stretch, made = [], set()
            elif isinstance(member.statement, ast.Assign):
                for name, value in zip(names_assigned(statement), member.values, strict=True):
                    (made.add if self._expressions.work(value) else made.discard)(name)
        yield stretch

    def _member(self, statement: ast.stmt) -> Member | None:
        targets: list[ast.expr]
        match statement:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
                if not all(isinstance(target, ast.Name) for target in targets):
                    return None
            case ast.Assign([target], value):
                targets, values = [target], [value]
            case ast.AugAssign(target, operator, value) if not isinstance(operator, ast.MatMult):
                targets, values = [target], [value]
            case ast.Return(ast.Tuple(values)):
                targets = []
            case ast.Return(ast.expr() as value):
                targets, values = [], [value]
            case _:
                return None
        if not all(
            isinstance(each, ast.Name | ast.Attribute) or is_slice(each) for each in targets
        ):
            return None
        is_augmented = isinstance(statement, ast.AugAssign)
        read = [each for each in targets if is_augmented or not isinstance(each, ast.Name)]
        if any(self._expressions.obstacle(each, statement) for each in (*read, *values)):
            return None
        is_extra = is_augmented or any(map(is_slice, targets))
        is_on_arrays = not all(map(self._expressions.is_scalar, (*read, *values)))
        work = sum(map(self._expressions.work, values)) + (is_extra and is_on_arrays)
        return Member(statement, targets, values, work)

    def _can_follow(self, member: Member, stretch: list[Member], made: set[str]) -> bool:
        statement = member.statement
        if member.work + sum(each.work for each in stretch) > _MOST_WORK:
            return False
        if isinstance(statement, ast.Return):  # a `finally` or a closure may want the names
            names = [name for each in stretch for name in names_assigned(each.statement)]
            if any(self._variables.is_needed_after(name, statement) for name in names):
                return False
        # A second name for an array would not see a later `+=`.
        is_alias = isinstance(statement, ast.Assign) and not writes_in_place(member)
        whole = [*member.targets, *member.values]
        if is_alias and any(getattr(value, "id", None) in made for value in member.values):
            return False
        return not any(self._looks_inside(each, made) for each in whole)

    def _looks_inside(self, node: ast.expr, made: set[str]) -> bool:
        """As `t[1:]`, `t.shape` and `a[t]` do, which need the whole of an array."""
        if self._expressions.is_operation(node):
            return any(self._looks_inside(each, made) for each in self._expressions.operands(node))
        inner = (getattr(each, "id", None) for each in ast.walk(node) if each is not node)
        return not made.isdisjoint(inner)

    def _must_be_last(self, member: Member, made: set[str]) -> bool:
        """Whether it changes what a later statement could read by another route than its name."""
        if isinstance(member.statement, ast.AugAssign) and member.work:
            return getattr(member.targets[0], "id", None) not in made
        return not member.targets or not all(
            isinstance(target, ast.Name) and self._variables.is_local(target.id)
            for target in member.targets
        )


def writes_in_place(member: Member) -> bool:
    return isinstance(member.statement, ast.AugAssign) or any(map(is_slice, member.targets))


def _joined_by_names(stretch: list[Member]) -> Iterator[list[Member]]:
    """Cuts wherever no name is passed on, so that one odd operand spoils as little as it can."""
    reaches = list(range(len(stretch)))  # the last statement that reads what each one assigns
    assigners: dict[str, int] = {}
    for position, member in enumerate(stretch):
        for name in assigners.keys() & names_read(member.statement):
            reaches[assigners[name]] = position
        for name in names_assigned(member.statement):
            assigners.pop(name, None)
            if member.work:
                assigners[name] = position
    start = end = 0
    for position, reach in enumerate(reaches):
        end = max(end, reach)
        if position == end:
            yield stretch[start : end + 1]
            start = end + 1
