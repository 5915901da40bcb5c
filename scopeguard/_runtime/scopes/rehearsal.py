"""Where a context manager could have gone, had the body of its `with` succeeded.

This walks the bytecode and runs nothing. It knows the values None, True and False, and takes both
sides of any test that it cannot decide, so what it does not reach really needed the failure.
"""

from __future__ import annotations

import dis
import inspect

from scopeguard._runtime.scopes.bytecode import Listing, operation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType

    # The offset, the known top of the stack, the known locals, and whether the body has run.
    State = tuple[int, tuple[object, ...], frozenset[tuple[str, object]], bool]

# The other values. Their text is only for a debugger.
_UNKNOWN, _NONES, _ISINSTANCE, _LOCAL = "unknown", "(None, None, None)", "isinstance", "a local"

_MOST_STATES = 5000
_JUMPS = frozenset(dis.hasjrel)
_ENDS = ("RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE")
_MAY_FAIL = ("CALL", "CALL_KW", "CALL_FUNCTION_EX", "SEND", "RAISE_VARARGS", "RERAISE")
_MAY_FAIL_TOO = ("LOAD_ATTR", "STORE_ATTR", "BINARY_OP", "BINARY_SUBSCR", "STORE_SUBSCR")
_NO_EFFECT = ("PRECALL", "KW_NAMES", "EXTENDED_ARG", "NOP", "TO_BOOL", "JUMP", "NOT_TAKEN")


def may_reach(listing: Listing, targets: set[int], suspended_at: int | None, asks: bool) -> bool:
    """Whether it might have come to one of the offsets. True where that cannot be told.

    A generator was `suspended_at` its `yield`; an `__exit__` has None there. If the generator
    `asks` another manager what it caught, as in `if scope.cancelled_caught`, the answer is nothing.
    """
    known = _arguments(listing.code, is_exit=suspended_at is None)
    pending: list[State] = [(0, (), frozenset(known.items()), suspended_at is None)]
    seen = set(pending)
    while pending:
        offset, stack, variables, has_run = pending.pop()
        if (has_run and offset in targets) or len(seen) > _MOST_STATES:
            return True
        machine = _Machine(listing, list(stack), dict(variables), asks and has_run)
        has_run = has_run or offset == suspended_at
        for target, values in machine.take(listing.at[offset]):
            state = target, values, frozenset(machine.variables.items()), has_run
            if state not in seen:
                seen.add(state)
                pending.append(state)
    return False


def _arguments(code: CodeType, *, is_exit: bool) -> dict[str, object]:
    names, rest, _ = inspect.getargs(code)
    known: dict[str, object] = dict.fromkeys((*names, *code.co_freevars), _UNKNOWN)
    if is_exit and names:
        known |= dict.fromkeys(names[1 : min(code.co_argcount, 4)])
        known |= {rest: _NONES} if rest else {}
    return known


class _Machine:
    def __init__(
        self, listing: Listing, stack: list[object], variables: dict[str, object], asks: bool
    ) -> None:
        self.variables = variables
        self._listing = listing
        self._stack = stack
        self._asks = asks

    def take(self, instruction: dis.Instruction) -> Iterator[tuple[int, tuple[object, ...]]]:
        """Each offset that may come next, with the stack there."""
        name, listing = operation(instruction), self._listing
        following = listing.following.get(instruction.offset)
        if name in _MAY_FAIL + _MAY_FAIL_TOO and instruction.offset in listing.on_exception:
            yield listing.on_exception[instruction.offset], ()
        if name == "JUMP":
            yield instruction.argval, tuple(self._stack)
        elif instruction.opcode in _JUMPS and following is not None:
            tested = self._pop()
            jumps = _decide(name, tested)
            if jumps is not False:
                yield instruction.argval, (tested,) if name.endswith("OR_POP") else self._rest(name)
            if jumps is not True:
                yield following, self._rest(name)
        elif name not in _ENDS and following is not None:
            if name not in _NO_EFFECT:
                self._execute(name, instruction)
            yield following, tuple(self._stack[-8:])

    def _rest(self, jump: str) -> tuple[object, ...]:
        return tuple(self._stack) if jump.startswith("POP_JUMP") else ()

    def _execute(self, name: str, instruction: dis.Instruction) -> None:
        value, count, push = instruction.argval, instruction.arg or 0, self._stack.append
        if name == "STORE_DEREF":  # a closure may store something else
            self._pop()
            self.variables[value] = _LOCAL
        elif name.endswith(("_FAST", "_DEREF")):  # newer versions fuse two of these into one
            variables = value if isinstance(value, tuple) else (value,)
            for verb, variable in zip(name.split("_")[::2], variables, strict=False):
                self._access(verb, variable)
        elif name in ("LOAD_CONST", "LOAD_SMALL_INT", "LOAD_COMMON_CONSTANT"):
            push(value if value is None or isinstance(value, bool) else _UNKNOWN)
        elif name in ("LOAD_GLOBAL", "PUSH_NULL"):
            is_test = value in ("isinstance", "issubclass")
            self._stack += [_ISINSTANCE if is_test else _UNKNOWN] * _effect(instruction)
        elif name == "LOAD_ATTR" and not _effect(instruction):
            push(None if self._pop() is _LOCAL and self._asks else _UNKNOWN)
        elif name == "CALL":
            *arguments, _, callee = (self._pop() for _ in range(count + 2))
            push(False if callee is _ISINSTANCE and arguments[1:] == [None] else _UNKNOWN)
        elif name in ("IS_OP", "CONTAINS_OP") or (name == "COMPARE_OP" and value in ("==", "!=")):
            right, left = self._pop(), self._pop()
            is_negated = value in (1, "!=")
            push(_UNKNOWN if left is not None else (right is None) != is_negated)
        elif name == "UNARY_NOT":
            tested = self._pop()
            push(_UNKNOWN if isinstance(tested, str) else not tested)
        elif name in ("BINARY_SUBSCR", "BINARY_OP"):
            _, sequence = self._pop(), self._pop()
            is_item = name == "BINARY_SUBSCR" or instruction.argrepr == "[]"
            push(None if sequence is _NONES and is_item else _UNKNOWN)
        elif name == "UNPACK_SEQUENCE":
            self._stack += [None if self._pop() is _NONES else _UNKNOWN] * count
        elif name == "COPY" and count <= len(self._stack):
            push(self._stack[-count])
        elif name == "MATCH_CLASS":
            _, _, subject = self._pop(), self._pop(), self._pop()
            push(None if subject is None else _UNKNOWN)
        elif name == "POP_TOP":
            self._pop()
        elif name in ("BUILD_TUPLE", "BUILD_SET"):
            members = [self._pop() for _ in range(count)]
            push(None if None in members else _UNKNOWN)  # so that None is `in` it
        else:
            self._stack.clear()

    def _access(self, verb: str, variable: str) -> None:
        if verb == "LOAD":
            self._stack.append(self.variables.get(variable, _LOCAL))
        elif verb == "STORE":
            stored = self._pop()
            self.variables[variable] = _LOCAL if stored is _UNKNOWN else stored

    def _pop(self) -> object:
        return self._stack.pop() if self._stack else _UNKNOWN


def _effect(instruction: dis.Instruction) -> int:
    return dis.stack_effect(instruction.opcode, instruction.arg)


def _decide(jump: str, tested: object) -> bool | None:
    """Whether the jump is taken. None where that is not known."""
    if isinstance(tested, str):
        return None
    outcomes = {
        "TRUE": bool(tested),
        "FALSE": not tested,
        "NONE": tested is None,
        "NOT_NONE": tested is not None,
    }
    return outcomes.get(jump.partition("_IF_")[2].removesuffix("_OR_POP"))
