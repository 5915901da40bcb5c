"""The containers as values: copies, pickles, JSON and types."""

import copy
import json
import pickle
import sys
import types
import typing

import pytest

import scopeguard as sg

CONTENTS = {"LockedList": [1, [2]], "LockedDict": {"x": [2]}, "LockedSet": {1, 2}}
DUPLICATORS = {
    "method": lambda container: container.copy(),
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    **{
        f"pickle {protocol}": lambda value, p=protocol: pickle.loads(pickle.dumps(value, p))
        for protocol in range(pickle.HIGHEST_PROTOCOL + 1)
    },
}
every_kind = pytest.mark.parametrize("kind", CONTENTS)
every_duplicator = pytest.mark.parametrize("duplicate", DUPLICATORS.values(), ids=DUPLICATORS)

# Written by release 0.1.0. Every later release must read them, so never regenerate them.
RELEASED_PICKLES = {
    0: (
        b"ccopy_reg\n__newobj__\np0\n(cscopeguard\nLockedList\np1\ntp2\nRp3\ng0\n(cscopeguard\n"
        b"LockedDict\np4\ntp5\nRp6\nVx\np7\ncscopeguard\nLockedSet\np8\n((lp9\nI1\natp10\nRp11"
        b"\nsaI2\na."
    ),
    2: (
        b"\x80\x02cscopeguard\nLockedList\nq\x00)\x81q\x01(cscopeguard\nLockedDict\nq\x02)\x81q"
        b"\x03X\x01\x00\x00\x00xq\x04cscopeguard\nLockedSet\nq\x05]q\x06K\x01a\x85q\x07Rq\x08sK"
        b"\x02e."
    ),
    5: (
        b"\x80\x05\x95V\x00\x00\x00\x00\x00\x00\x00\x8c\nscopeguard\x94\x8c\nLockedList\x94\x93"
        b"\x94)\x81\x94(h\x00\x8c\nLockedDict\x94\x93\x94)\x81\x94\x8c\x01x\x94h\x00\x8c\tLocke"
        b"dSet\x94\x93\x94]\x94K\x01a\x85\x94R\x94sK\x02e."
    ),
}
RELEASED_GRAPH = bytes.fromhex(
    "80049558000000000000008c0a73636f70656775617264948c0a4c6f636b656444696374949394298194288c0178"
    "948c03617070948c03526f779493942981944b01617d948c056c6162656c948c036f6e659473628c01799468088c"
    "0164946803752e"
)


@every_kind
@every_duplicator
def test_a_copy_has_the_same_type_and_starts_unlocked(kind, duplicate):
    original = getattr(sg, kind)(CONTENTS[kind])
    with sg.locked(original):
        twin = duplicate(original)
        assert (type(twin), twin, sg.lock_count(twin)) == (type(original), original, 0)
        twin.clear()
        assert (original, sg.lock_count(original)) == (CONTENTS[kind], 1)


@every_kind
@every_duplicator
def test_a_subclass_keeps_its_type_and_attributes(kind, duplicate, monkeypatch):
    class Named(getattr(sg, kind)):
        __slots__ = ("size",)

    class Labelled(Named):
        __qualname__ = "Labelled"

    monkeypatch.setitem(globals(), "Labelled", Labelled)
    original = Labelled(CONTENTS[kind])
    original.size, original.label = 3, "three"
    twin = duplicate(original)
    assert (type(twin), twin, twin.size, twin.label) == (Labelled, original, 3, "three")
    with sg.locked(original):
        twin.clear()


@pytest.mark.parametrize("name", [name for name in DUPLICATORS if name not in ("method", "copy")])
def test_a_cycle_survives(name):
    a = sg.LockedList()
    a.append(sg.LockedDict(a=a))
    twin = DUPLICATORS[name](a)
    assert twin[0]["a"] is twin is not a


def test_a_failed_copy_leaves_no_lock_while_its_traceback_lives():
    d = sg.LockedDict(x=sg.LockedList([sys, 1]), y=2)
    with pytest.raises(TypeError) as caught:
        copy.deepcopy(d)
    assert (sg.lock_count(d), sg.lock_count(d["x"]), caught.type) == (0, 0, TypeError)


@pytest.mark.parametrize("protocol", RELEASED_PICKLES)
def test_released_pickles_are_read_and_new_ones_name_only_public_paths(protocol):
    value = pickle.loads(RELEASED_PICKLES[protocol])
    assert value == [{"x": {1}}, 2]
    kinds = [type(each) for each in (value, value[0], value[0]["x"])]
    assert kinds == [sg.LockedList, sg.LockedDict, sg.LockedSet]
    assert b"_runtime" not in pickle.dumps(value, protocol)


def test_a_released_pickle_with_a_subclass_sharing_and_a_cycle_is_read(monkeypatch):
    class Row(sg.LockedList):
        pass

    monkeypatch.setitem(sys.modules, "app", types.SimpleNamespace(Row=Row))
    table = pickle.loads(RELEASED_GRAPH)
    row = table["x"]
    assert (type(row), row, row.label) == (Row, [1], "one")
    assert table["y"] is row
    assert table["d"] is table
    with sg.locked(row), pytest.raises(sg.LockError, match="holds a Row"):
        table.clear()


def test_json():
    value = sg.LockedDict(x=sg.LockedList([1, sg.LockedDict()]))
    assert json.dumps(value) == '{"x": [1, {}]}'
    assert json.loads(json.dumps(value, indent=1), object_pairs_hook=sg.LockedDict) == value
    assert (sg.lock_count(value), sg.lock_count(value["x"])) == (0, 0)


def test_they_print_as_any_subclass_does():
    assert repr([sg.LockedList([1]), sg.LockedDict(x=1)]) == "[[1], {'x': 1}]"
    assert repr([sg.LockedSet([1]), sg.LockedSet()]) == "[LockedSet({1}), LockedSet()]"
    assert repr(sg.LockedList) == "<class 'scopeguard.LockedList'>"


@every_kind
def test_they_are_generic_unhashable_subclasses(kind):
    ours = getattr(sg, kind)
    alias = ours[str, int] if kind == "LockedDict" else ours[int]
    assert (typing.get_origin(alias), type(alias())) == (ours, ours)
    assert isinstance(ours(), type(CONTENTS[kind]))
    with pytest.raises(TypeError, match="unhashable"):
        hash(ours())


def test_they_match_patterns():
    match sg.LockedDict(x=sg.LockedList([1, 2, 3])):
        case {"x": [first, *rest] as inner}:
            assert (first, rest, sg.lock_count(inner)) == (1, [2, 3], 0)
        case _:
            pytest.fail("no match")
