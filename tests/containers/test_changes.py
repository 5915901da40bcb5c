"""Every way to change a container: as the built-in does it when free, and refused when locked."""

import contextlib
import heapq
import operator
import random

import pytest

import scopeguard as sg

CONTENTS = {"LockedList": [3, 1, 2], "LockedDict": {"x": 1, "y": 2}, "LockedSet": {1, 2, 3}}
RESIZES = {
    "LockedList": """
        a.append(4) | a.insert(0, 4) | a.extend([4]) | a.extend(iter([4, 5])) | a.extend(a)
        a += [4] | a += "ab" | a *= 2 | a *= 0 | a.pop() | a.pop(0) | a.remove(1) | a.clear()
        del a[0] | del a[-1] | del a[::2] | del a[:] | a[1:1] = [4] | a[:] = [] | a[:2] = iter([4])
        a.__init__([4]) | a.__init__() | operator.delitem(a, 0) | operator.iadd(a, [4])
    """,
    "LockedDict": """
        a["z"] = 3 | a.setdefault("z") | a.update(z=3) | a.update({"x": 0, "z": 3})
        a.update([("x", 0), ("z", 3)]) | a.update([("x", 0)], z=3) | a.__ior__({"x": 0, "z": 3})
        a.__init__(x=0, z=3) | del a["x"] | a.pop("x") | a.pop("x", None) | a.popitem() | a.clear()
    """,
    "LockedSet": """
        a.add(4) | a.discard(1) | a.remove(1) | a.pop() | a.clear() | a.__init__([4])
        a.update([1], iter([4])) | a.difference_update([9], iter([1])) | a.difference_update(a)
        a.intersection_update([1, 2], [1]) | a.symmetric_difference_update([1, 4])
        a.__ior__({4}) | a &= {1} | a -= {1} | a ^= {1, 4} | a -= a | a ^= a
    """,
}
REORDERS = {"LockedList": "a.sort() | a.sort(key=abs, reverse=True) | a.reverse()"}
HARMLESS = {
    "LockedList": """
        a[0] = 9 | a[-1] += 1 | a[:2] = "ab" | a[::2] = 7, 8 | a[:] = sorted(a) | a.extend([])
        a += iter(()) | a *= 1 | del a[5:] | a[9:] = [] | random.Random(0).shuffle(a)
    """,
    "LockedDict": """
        a["x"] = 9 | a["x"] += 1 | a.setdefault("x", 9) | a.update(x=9) | a.update({"y": 9}, x=8)
        a.update((key, 0) for key in a) | a.update(a) | a.update() | a.pop("z", None)
    """,
    "LockedSet": """
        a.add(1) | a.discard(9) | a.update([1], a) | a -= {9} | a &= {1, 2, 3, 4} | a ^= set()
    """,
}
MISTAKES = {
    "LockedList": """
        a.pop(9) | a.pop("x") | a.remove(9) | del a[9] | del a["x"] | a[9] = 0 | a[9] = a | a[:] = 1
        a[::2] = [1] | a[::0] = [] | a.insert("x", 0) | a.extend(1) | a *= "x" | a[9] | a[2**70]
    """,
    "LockedDict": """
        a.pop("z") | del a["z"] | del a[1, 2] | a[[]] = 0 | a.update(1) | a.update([1])
        a.update(["abc"]) | a.setdefault([])
    """,
    "LockedSet": "a.remove(9) | a.add([]) | a.update(1) | a.update([[]]) | a &= [1] | a -= [1]",
}


def cases(*tables):
    return pytest.mark.parametrize(
        ("kind", "statement"),
        [
            (kind, statement.strip())
            for table in tables
            for kind, text in table.items()
            for line in text.strip().splitlines()
            for statement in line.split(" | ")
        ],
    )


def pair(kind):
    return getattr(sg, kind)(CONTENTS[kind]), CONTENTS[kind].copy()


def apply(statement, container):
    names = {"a": container, "operator": operator, "random": random}
    exec(statement, names)
    assert names["a"] is container


@cases(RESIZES, REORDERS, HARMLESS)
def test_a_free_container_changes_as_the_built_in_does(kind, statement):
    ours, built_in = pair(kind)
    apply(statement, ours)
    apply(statement, built_in)
    assert ours == built_in
    assert sg.lock_count(ours) == 0


@cases(RESIZES, REORDERS)
def test_a_locked_container_refuses_and_stays_as_it_was(kind, statement):
    ours, built_in = pair(kind)
    with sg.locked(ours), pytest.raises(sg.LockError, match=f"cannot .* this {kind}: it is locked"):
        apply(statement, ours)
    assert ours == built_in
    assert list(ours) == list(built_in)
    assert sg.lock_count(ours) == 0


@cases(HARMLESS)
def test_what_adds_removes_and_reorders_nothing_is_allowed_under_an_iterator(kind, statement):
    ours, built_in = pair(kind)
    iterator = iter(ours)
    next(iterator)
    apply(statement, ours)
    apply(statement, built_in)
    assert ours == built_in
    assert list(iterator) == list(built_in)[1:]


@cases(MISTAKES)
@pytest.mark.parametrize("is_locked", [False, True])
def test_a_mistake_raises_what_the_built_in_raises(kind, statement, is_locked):
    ours, built_in = pair(kind)
    with pytest.raises((LookupError, TypeError, ValueError)) as expected:
        apply(statement, built_in)
    with sg.locked(ours) if is_locked else contextlib.nullcontext(), pytest.raises(expected.type):
        apply(statement, ours)
    assert ours == built_in


@cases({kind: RESIZES[kind] for kind in ("LockedList", "LockedDict")})
def test_every_resize_is_refused_while_a_child_is_locked(kind, statement):
    ours, _ = pair(kind)
    child = ours["y" if kind == "LockedDict" else 2] = sg.LockedSet()
    before = ours.copy()
    with sg.locked(child), pytest.raises(sg.LockError, match="holds a LockedSet that is locked"):
        apply(statement, ours)
    assert ours == before


@pytest.mark.parametrize("kind", CONTENTS)
def test_no_mutating_method_of_the_base_is_inherited(kind):
    ours = getattr(sg, kind)
    read_only = {list: tuple, dict: type(vars(object)), set: frozenset}[ours.__base__]
    mutators = set(vars(ours.__base__)) - set(dir(read_only))
    assert mutators - set(vars(ours)) == set()


def test_iconcat_does_not_go_around_the_lock():
    a = sg.LockedList([1])
    with sg.locked(a), contextlib.suppress(sg.LockError):
        operator.iconcat(a, [2])
    assert a == [1]


def test_a_generator_over_the_container_lets_go_before_the_change():
    a = sg.LockedList([1, 2, 3, 4])
    a[:] = (x for x in a if x % 2)
    a.extend(-x for x in a)
    assert a == [1, 3, -1, -3]
    d = sg.LockedDict(x=1)
    d.update((key * 2, value) for key, value in d.items())
    assert d == {"x": 1, "xx": 1}
    s = sg.LockedSet([1, 2, 3])
    s.difference_update(x for x in s if x > 1)
    s.update(x + 1 for x in s)
    assert s == {1, 2}


def test_a_generator_sees_the_container_grow_as_with_a_built_in():
    a, d, s = sg.LockedList(), sg.LockedDict(), sg.LockedSet()
    a.extend(x for x in "abab" if x not in a)
    d.update((x, len(d)) for x in "abc")
    s.update(x for x in (1, -1, 2) if -x not in s)
    assert (a, d, s) == (["a", "b"], {"a": 0, "b": 1, "c": 2}, {1, 2})


def test_what_a_failing_iterator_gave_stays_as_with_a_built_in():
    a = sg.LockedList()
    with pytest.raises(ZeroDivisionError):
        a.extend(6 // x for x in (2, 3, 0))
    assert a == [3, 2]


@pytest.mark.parametrize(
    ("kind", "method"),
    [("LockedList", "extend"), ("LockedDict", "update"), ("LockedSet", "update")],
)
def test_a_lock_that_the_argument_takes_and_keeps_refuses_the_change(kind, method):
    ours, built_in = pair(kind)
    kept = []

    def pairs():
        kept.append(iter(ours))
        yield "new", 0

    with pytest.raises(sg.LockError):
        getattr(ours, method)(pairs())
    assert ours == built_in


def test_replacing_values_in_bulk_does_not_move_an_iterator():
    d = sg.LockedDict.fromkeys(range(40))
    for key in range(30):
        del d[key]
    seen = []
    for key in d:
        d.update(dict.fromkeys(range(30, 40), key))
        seen.append(key)
    assert seen == list(range(30, 40))


def test_overrides_in_a_subclass_are_not_called_behind_its_back():
    def fail(self, *arguments):
        raise AssertionError("called")

    names = "append add pop get __len__ __getitem__ __setitem__ __delitem__ __contains__"
    overrides = dict.fromkeys(names.split(), fail)
    a, d, s = (type("Sub", (getattr(sg, kind),), overrides)(CONTENTS[kind]) for kind in CONTENTS)
    a.extend(iter([sg.LockedList(), 5]))
    a.remove(5)
    sg.LockedList.pop(a, 0)
    d.update([("x", sg.LockedList())], z=3)
    d.setdefault("w")
    sg.LockedDict.pop(d, "y")
    s.update(iter([4]))
    with sg.locked(s):
        s.discard(9)
    sg.LockedSet.pop(s)
    assert (a.copy(), d.copy(), set.__len__(s)) == ([1, 2, []], {"x": [], "z": 3, "w": None}, 3)


def test_heapq_works_on_a_free_list():
    a = sg.LockedList([3, 1])
    heapq.heapify(a)
    heapq.heappush(a, 2)
    assert [heapq.heappop(a) for _ in range(3)] == [1, 2, 3]
