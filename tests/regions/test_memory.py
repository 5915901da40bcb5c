"""The cap, trimming, the switches and running out, each in a process of its own."""

import sys

import numpy as np
import pytest

from scopeguard import region, region_stats, set_region_cap
from scopeguard._runtime.regions.cgroups import memory_limit
from tests.modes import python, write_files
from tests.regions.support import in_new_process

MB = 1 << 20
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc/self/statm")
MEASURES = """
        import os, resource
        from scopeguard import set_region_cap, trim_regions
        MB = 1 << 20

        def statm(field):
            with open("/proc/self/statm") as file:
                return int(file.read().split()[field]) * os.sysconf("SC_PAGESIZE") / MB

        def resident():
            return statm(1)

        def limit_address_space(spare):
            limit = int((statm(0) + spare) * MB)
            resource.setrlimit(resource.RLIMIT_AS, (limit, limit))

        def faults():
            return resource.getrusage(resource.RUSAGE_SELF).ru_minflt
"""


@linux_only
def test_idle_memory_is_kept_up_to_the_cap_and_really_given_back(tmp_path):
    text = """
        def state():
            return region_stats().retained_bytes / MB, resident() - start

        set_region_cap(100 * MB)
        start = resident()
        with region():
            pairs = [(np.ones(8 * MB, "u1"), np.ones(2000, "u1")) for _ in range(8)]
        survivors = [small for _, small in pairs]
        del pairs
        states = [state()]
        replaced = set_region_cap(20 * MB)
        states.append(state())
        trimmed = trim_regions() / MB
        states.append(state())
        print(json.dumps([states, replaced / MB, trimmed, int(np.sum(survivors))]))
    """
    states, replaced, trimmed, total = in_new_process(MEASURES + text, tmp_path)
    assert [retained for retained, _ in states] == pytest.approx([64, 19, 0], abs=1)
    assert [resident for _, resident in states] == pytest.approx([64, 19, 0], abs=5)
    assert (replaced, trimmed, total) == (100, states[1][0], 16000)


@linux_only
def test_a_warm_region_takes_no_page_faults_and_survivors_hold_only_themselves(tmp_path):
    text = """
        @region
        def work(x):
            return (x * 2 + np.sqrt(x)).reshape(-1, 256).sum(axis=0)

        x = np.ones(MB // 16)
        kept = [work(x) for _ in range(3)]
        before = faults(), resident()
        kept += [work(x) for _ in range(500)]
        print(json.dumps([faults() - before[0], resident() - before[1], region_stats().retires]))
    """
    faults, grown, retires = in_new_process(MEASURES + text, tmp_path)
    assert retires == 503
    assert faults < 1000  # one temporary alone has 128 pages
    assert grown < 6


@linux_only
@pytest.mark.parametrize("make", ["empty", "zeros"])
@pytest.mark.parametrize(("size", "count"), [(MB, 300), (3 * MB, 100), (8 * MB, 40)])
def test_barely_touched_arrays_cost_what_they_do_outside(tmp_path, make, size, count):
    text = f"""
        @region
        def buffer():
            array = np.{make}({size}, "u1")
            array[:100] = 1
            return array

        start, grown = resident(), []
        for _ in range(2):  # the second round reuses the blocks of the first
            kept = None
            kept = [buffer() for _ in range({count})]
            grown.append(resident() - start)
        print(json.dumps([max(grown), region_stats().live_bytes]))
    """
    grown, live = in_new_process(MEASURES + text, tmp_path)
    outside, _ = in_new_process(MEASURES + text, tmp_path, SCOPEGUARD_REGIONS="0")
    assert live == size * count
    assert grown < 1.3 * outside + 4


@pytest.mark.parametrize("step", [1, 4096 * 3, 4096 * 700])
def test_zeros_are_zero_however_their_memory_was_touched_before(step):
    with region():
        for size in (600_000, 3 * MB + 17, 20 * MB):
            np.empty(size, "u1")[::step] = 7
            assert not np.zeros(size, "u1").any()


@linux_only
def test_small_survivors_do_not_hold_the_address_space_of_large_arrays(tmp_path):
    text = """
        @region
        def head(megabytes):
            return np.empty(megabytes * MB, "u1")[:4000].copy()

        limit_address_space(700)
        kept = [head(size) for size in range(100, 700, 50)]
        outside = np.empty(550 * MB, "u1").size

        with region():
            pairs = [(np.empty(20 * MB, "u1"), np.full(4000, 7, "u1")) for _ in range(25)]
            kept = [small for _, small in pairs]
            del pairs
            inside = np.empty(550 * MB, "u1").size
        print(json.dumps([outside, inside, int(np.sum(kept)), region_stats().live_bytes]))
    """
    assert in_new_process(MEASURES + text, tmp_path) == [550 * MB, 550 * MB, 700_000, 100_000]


@linux_only
def test_the_system_may_take_what_a_large_region_left_idle(tmp_path):
    text = """
        def reclaimable():
            with open("/proc/self/smaps_rollup") as file:
                return int(file.read().split("LazyFree:")[1].split()[0]) / 1024

        @region
        def work():
            return np.ones(100 * MB, "u1")[:2000].copy()

        set_region_cap(200 * MB)
        kept, offered = [], []
        for _ in range(2):
            kept.append(work())
            offered.append(reclaimable())
        print(json.dumps([offered, int(np.sum(kept))]))
    """
    offered, total = in_new_process(MEASURES + text, tmp_path)
    assert offered == pytest.approx([100, 100], abs=5)
    assert total == 4000


@pytest.mark.parametrize(
    ("groups", "limits", "expected"),
    [
        ("0::/", {"memory.max": "max", "memory.high": "max"}, None),
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": "4096", "memory.max": "8192"}, 4096),
        ("0::/a:b", {"a:b/memory.max": "8192", "a:b/memory.high": "4096"}, 4096),
        ("5:cpu:/\n4:memory:/docker/1f\n0::/", {"memory/memory.limit_in_bytes": "4096"}, 4096),
    ],
)
def test_the_limit_of_a_control_group(tmp_path, groups, limits, expected):
    assert memory_limit(str(tmp_path)) is None
    files = {f"sys/fs/cgroup/{name}": f"{limit}\n" for name, limit in limits.items()}
    write_files(tmp_path, {"proc/self/cgroup": f"{groups}\n", **files})
    assert memory_limit(str(tmp_path)) == expected


def test_the_default_cap_is_a_sixteenth_of_that_limit(tmp_path):
    text = """
        import importlib
        from scopeguard._runtime.regions import backend, cgroups

        cgroups.memory_limit = lambda: 160 << 20
        importlib.reload(backend)
        print(region_stats().cap_bytes)
    """
    assert in_new_process(text, tmp_path) == 10 * MB


@linux_only
def test_a_cap_of_zero_keeps_nothing(tmp_path):
    text = """
        set_region_cap(0)
        with region():
            totals = [float(np.ones(size).sum()) for size in (MB, 200, MB, 200)]
        print(json.dumps([totals, region_stats().retained_bytes, region_stats().allocations]))
    """
    assert in_new_process(MEASURES + text, tmp_path) == [[MB, 200] * 2, 0, 4]


@pytest.mark.parametrize(("cap", "error"), [(-1, ValueError), (1.5, TypeError), ("1G", TypeError)])
def test_a_bad_cap_changes_nothing(cap, error):
    before = region_stats().cap_bytes
    with pytest.raises(error):
        set_region_cap(cap)
    assert region_stats().cap_bytes == before


def test_a_cap_beyond_any_machine():
    assert set_region_cap(set_region_cap(10**30)) == sys.maxsize


def test_impossible_sizes_fail_as_they_do_outside(tmp_path):
    text = """
        def attempts():
            kept, errors = np.arange(5000), []
            for size in (1 << 50, 1 << 59, (1 << 60) - 1, 1 << 62):
                for make in (np.empty, np.zeros, lambda n: kept.resize(n, refcheck=False)):
                    try:
                        make(size)
                    except (MemoryError, ValueError) as error:
                        errors.append(repr(error))
            return errors, int((kept + 0).sum())

        print(json.dumps([attempts(), region(attempts)(), region_stats()._asdict()]))
    """
    outside, inside, stats = in_new_process(text, tmp_path)
    assert inside == outside
    assert len(inside[0]) == 12
    assert (stats["rewinds"], stats["allocations"], stats["live_bytes"]) == (1, 2, 0)


@linux_only
@pytest.mark.parametrize("limited_first", [True, False], ids=["from the start", "later"])
def test_under_an_address_space_limit(tmp_path, limited_first):
    text = f"""
        def how_many_fit():
            kept = []
            try:
                while len(kept) < 1000:
                    kept.append(np.empty(10 * MB, "u1"))
            except MemoryError:
                return len(kept)

        if not {limited_first}:
            region(np.ones)(5000)
            trim_regions()
        limit_address_space(400)
        counts = [how_many_fit(), region(how_many_fit)(), region(how_many_fit)()]
        with region():
            whole = [np.empty(350 * MB, "u1").size, np.zeros(350 * MB, "u1").size]
            total = float((np.ones(5000) * 2).sum())
        counts.append(how_many_fit())
        print(json.dumps([counts, whole, total, region_stats().rewinds, region_stats().live_bytes]))
    """
    counts, whole, total, rewinds, live = in_new_process(MEASURES + text, tmp_path)
    assert 38 <= counts[0] <= 40
    assert min(counts) >= 0.85 * counts[0]
    assert (whole, total, rewinds, live) == ([350 * MB] * 2, 10000, 3, 0)


def test_poison_fills_what_is_reclaimed(tmp_path):
    text = """
        import ctypes

        with region():
            dead, kept, shrunk = np.ones(5000), np.ones(5000), np.ones(5000)
            stale = [dead.ctypes.data + 800, shrunk.ctypes.data + 32000]
            del dead
            shrunk.resize(1000, refcheck=False)
        read = [ctypes.c_double.from_address(address).value for address in stale]
        print(json.dumps([str(read), kept.sum() + shrunk.sum()]))
    """
    assert in_new_process(text, tmp_path, SCOPEGUARD_REGIONS="poison") == ["[nan, nan]", 6000]
    assert in_new_process(text, tmp_path, SCOPEGUARD_REGIONS="1") == ["[1.0, 1.0]", 6000]


EVERY_FORM = """
    import numpy as np
    from scopeguard import region, region_stats, trail, trim_regions

    @region
    def call():
        a = np.ones(5000)
        with region(), trail.scope():
            return int((a + a).sum())

    @region
    def steps():
        yield call()

    print(call(), *steps(), region_stats().allocations, region_stats().rewinds, trim_regions() > 0)
"""


def test_switched_off_regions_give_the_same_results_and_count_nothing(program):
    result = program(EVERY_FORM, env={"SCOPEGUARD_REGIONS": "0"})
    assert (result.stdout, result.stderr) == ("10000 10000 0 0 False\n", "")


def test_without_the_extension_regions_are_inert(tmp_path):
    missing = "import sys; sys.modules['scopeguard._runtime.regions._arena'] = None\nif True:"
    result = python("-c", missing + EVERY_FORM, cwd=tmp_path)
    assert (result.stdout, result.stderr) == ("10000 10000 0 0 False\n", "")


def test_an_unknown_switch_warns_and_leaves_regions_on(tmp_path):
    result = python("-c", "if True:" + EVERY_FORM, cwd=tmp_path, env={"SCOPEGUARD_REGIONS": "off"})
    assert result.stdout == "10000 10000 4 8 True\n"
    assert "SCOPEGUARD_REGIONS='off' is ignored: use 0" in result.stderr


def test_numpy_is_not_imported_until_a_region_opens(tmp_path):
    text = (
        "import sys, scopeguard; f = scopeguard.region(lambda: 0); scopeguard.region_stats();"
        "print('numpy' in sys.modules); f(); print('numpy' in sys.modules)"
    )
    assert python("-c", text, cwd=tmp_path).stdout == "False\nTrue\n"
