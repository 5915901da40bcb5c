"""The cap, trimming, the switches and running out, each in a process of its own."""

import sys

import pytest

from scopeguard import region_stats, set_region_cap
from tests.modes import python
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
def test_untouched_arrays_cost_at_most_one_chunk_of_huge_pages(tmp_path):
    text = """
        limit_address_space(1000)  # a chunk is a sixteenth of the limit
        start = resident()
        with region():
            untouched = [np.zeros(MB, "u1") for _ in range(600)]
        print(json.dumps([resident() - start, region_stats().live_bytes / MB]))
    """
    resident, live = in_new_process(MEASURES + text, tmp_path)
    assert live == 600
    assert resident < 120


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
