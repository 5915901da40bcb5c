"""Random changes under loops, against a model that follows each element's identity.

The real list holds few distinct values, so its contents say little. The model makes the same
change to a list of unique tokens, and calls a step harmful when the tokens that it has yet to
visit are not exactly those that the native iterator would still reach.
"""

import contextlib
import random
from collections import Counter, OrderedDict

import pytest

from scopeguard import LockError
from tests.modes import load

SOURCE = """
    def forward(items):
        for item in items:
            yield item
    def backward(items):
        for item in reversed(items):
            yield item
    def numbered(items):
        return (item for _, item in enumerate(items))

    def append(items, value): items.append(value)
    def extend(items, values): items.extend(values)
    def insert(items, index, value): items.insert(index, value)
    def pop(items, index): items.pop(index)
    def delete(items, key): del items[key]
    def remove(items, value): items.remove(value)
    def store(items, key, value): items[key] = value
    def reverse(items): items.reverse()
    def sort(items): items.sort()
    def call(items, name, *arguments): getattr(items, name)(*arguments)
"""


@pytest.fixture
def code(build):
    return load(SOURCE, "hooked", watch=True)


class Token:
    def __init__(self, value):
        self.value = value


class ModelLoop:
    def __init__(self, code, items, tokens, kind):
        self.backward = kind == "backward"
        self.real = getattr(code, kind)(items)
        self.position = len(tokens) if self.backward else 0
        self.visited = set()

    def reached(self, tokens):
        if not self.backward:
            return tokens[self.position :]
        return tokens[: self.position] if self.position <= len(tokens) else []

    def is_harmed(self, tokens):
        return self.reached(tokens) != [token for token in tokens if token not in self.visited]

    def admit(self, tokens, new):
        """A new element counts as visited if it lands behind the loop."""
        seen = [index for index, token in enumerate(tokens) if token in self.visited]
        for token in new:
            place = tokens.index(token)
            if self.backward:
                waiting = [t for t in tokens[place:] if t not in self.visited and t not in new]
                behind = not waiting
            else:
                behind = bool(seen) and place < seen[-1]
            if behind:
                self.visited.add(token)

    def step(self, tokens):
        """The token that comes next, or None at the end."""
        index = self.position - self.backward
        if not 0 <= index < len(tokens):
            return None
        self.position += -1 if self.backward else 1
        self.visited.add(tokens[index])
        return tokens[index]


def change_list(rng, code, items, tokens, loops, values):
    """Make one random change to both lists, and return its name."""
    size = len(tokens)
    index = rng.randint(-size, size - 1) if size else 0
    span = slice(*(rng.choice([None, rng.randint(-size - 1, size + 1)]) for _ in range(2)))
    names = ["append", "extend", "insert", "splice", "delete slice", "reverse", "sort"]
    name = rng.choice(names + ["pop", "delete", "remove", "store"] * 2 * bool(size))
    new = [Token(next(values)) for _ in range(2 if name in ("extend", "splice") else 1)]
    fresh = [token.value for token in new]
    if name == "append":
        code.append(items, *fresh), tokens.extend(new)
    elif name == "extend":
        code.extend(items, fresh), tokens.extend(new)
    elif name == "insert":
        code.insert(items, index, *fresh), tokens.insert(index, *new)
    elif name == "splice":
        code.store(items, slice(index, index), fresh)
        tokens[index:index] = new
    elif name in ("pop", "delete"):
        getattr(code, name)(items, index), tokens.pop(index)
    elif name == "remove":
        tokens.pop(items.index(items[index])), code.remove(items, items[index])
    elif name == "delete slice":
        span = slice(span.start, span.stop, rng.choice([1, 1, 2, -1, -2]))
        code.delete(items, span), tokens.__delitem__(span)
    elif name == "store":
        code.store(items, index, *fresh)
        tokens[index].value = fresh[0]
    elif name == "reverse":
        code.reverse(items), tokens.reverse()
    else:
        code.sort(items), tokens.sort(key=lambda token: token.value)
    for loop in loops:
        loop.admit(tokens, [token for token in new if token in tokens])
    assert items == [token.value for token in tokens]
    return name


def start(rng, code, values, most_loops):
    tokens = [Token(next(values)) for _ in range(rng.randint(1, 7))]
    items = [token.value for token in tokens]
    kinds = rng.choices(["forward", "backward", "numbered"], k=rng.randint(1, most_loops))
    loops = [ModelLoop(code, items, tokens, kind) for kind in kinds]
    for loop in loops:
        assert next(loop.real) == loop.step(tokens).value
    return items, tokens, loops


def advance(loop):
    try:
        return next(loop.real, None)
    except LockError:
        return LockError


@pytest.mark.parametrize(("most_loops", "runs"), [(3, 2500), (90, 60)])
def test_each_change_gets_the_verdict_of_the_model(code, most_loops, runs):
    rng = random.Random(most_loops)
    values = iter(lambda: rng.choice([0, 0, 0, 1, 2]), None)
    verdicts = set()
    for run in range(runs):
        items, tokens, loops = start(rng, code, values, most_loops)
        for _ in range(10):
            name = change_list(rng, code, items, tokens, loops, values)
            for loop in list(loops):
                harmed = loop.is_harmed(tokens)
                expected = LockError if harmed else getattr(loop.step(tokens), "value", None)
                assert advance(loop) == expected, (run, name, items)
                verdicts.add((name, harmed))
                if expected in (LockError, None):
                    loops.remove(loop)
    assert len({name for name, harmed in verdicts if harmed}) == 8
    assert len({name for name, harmed in verdicts if not harmed}) == 11


def test_no_series_of_changes_skips_or_repeats_an_item_in_silence(code):
    """Only an item that was there at the last step counts: a newer one may be a replacement."""
    rng = random.Random(1)
    values = iter(rng.random, None)
    outcomes = Counter()
    for run in range(4000):
        items, tokens, loops = start(rng, code, values, 2)
        old = set(tokens)
        names = [change_list(rng, code, items, tokens, loops, values) for _ in range(3)]
        for loop in loops:
            harmed = loop.is_harmed(tokens)
            raised = advance(loop) is LockError
            outcomes[harmed, raised] += 1
            if not raised:
                waiting = [token for token in tokens if token in old - loop.visited]
                reached = [token for token in loop.reached(tokens) if token in old]
                assert reached == waiting, (run, names)
            elif set(tokens) <= old and not {"sort", "reverse"} & set(names):
                assert harmed, (run, names)
    assert min(outcomes[True, True], outcomes[False, False]) > 1000


KEYED = {
    dict: ["__setitem__", "setdefault", "pop", "__delitem__", "popitem", "clear"],
    OrderedDict: ["__setitem__", "setdefault", "pop", "popitem", "move_to_end"],
    set: ["add", "discard", "remove", "pop", "clear"],
}


@pytest.mark.parametrize("kind", KEYED)
def test_a_keyed_loop_is_stopped_exactly_when_its_keys_changed(code, kind):
    rng = random.Random(2)
    outcomes = Counter()
    for run in range(1000):
        keys = rng.sample(range(6), rng.randint(1, 5))
        items = set(keys) if kind is set else kind.fromkeys(keys)
        loop = code.forward(items)
        for _ in range(rng.randint(1, len(keys))):
            next(loop)
        changed = False
        for name in rng.choices(KEYED[kind], k=rng.randint(1, 3)):
            before = list(items)
            count = 2 if name == "__setitem__" else 1
            if name in ("popitem", "clear") or (kind, name) == (set, "pop"):
                count = 0
            with contextlib.suppress(KeyError):
                code.call(items, name, *[rng.randrange(6)] * count)
            changed |= list(items) != before
        with pytest.raises(LockError) if changed else contextlib.nullcontext():
            assert next(loop, 0) in range(6), run
        outcomes[changed] += 1
    assert min(outcomes[True], outcomes[False]) > 50
