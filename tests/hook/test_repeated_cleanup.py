"""CPython may run hidden cleanup twice: see `scopeguard/_compiler/backend/hiding.py`."""

from scopeguard import LockedList, lock_count, locked, region_stats, rt


def test_a_guard_releases_only_its_own_lock():
    items, guard = LockedList([1]), rt.LoopGuard()
    with locked(items):
        for _ in guard.over(items):
            assert lock_count(items) == 2
        guard.release()
        guard.release()
        assert lock_count(items) == 1


def test_a_region_is_left_once():
    outer, inner = rt.enter_region(), rt.enter_region()
    before = region_stats().rewinds
    inner.leave()
    inner.leave()
    assert region_stats().rewinds == before + 1
    outer.leave()
    assert region_stats().rewinds == before + 2
