"""`%load_ext scopeguard`, tables and the trail, in a real kernel."""

import re

import pytest

from tests.notebook.kernel import kernel

pytestmark = pytest.mark.slow

SETUP = """
    import asyncio, dataclasses, io
    import numpy as np
    import scopeguard as sg
    from scopeguard import LockedList, guarded, own as keep, scoped, soa, trail

    @dataclasses.dataclass
    class Point:
        x: float
"""
OWNER = """
    def fill(file):
        kept = keep(file)
        kept.write("text")
    fill(file := io.StringIO())
    file.closed
"""


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    with kernel(tmp_path_factory.mktemp("k")) as run:
        for text in ("%load_ext scopeguard", SETUP):
            assert run(text) == ("", None, "", "")
        yield run


def shown(output):
    assert (output.error, output.printed) == ("", ""), output.traceback
    return output.value


def test_markers_from_an_earlier_cell_are_rewritten(cell):
    assert shown(cell(OWNER)) == "True"
    assert shown(cell(OWNER.replace("keep(", "sg.own("))) == "True"
    assert cell(f"\n    %%time{OWNER}").value == "True"


def test_a_name_that_was_given_another_meaning_is_left_alone(cell):
    cell("own = list")
    assert shown(cell("def f():\n    x = own('a')\n    return x\nf()")) == "['a']"


def test_a_guarded_loop_raises_at_the_cells_own_line(cell):
    output = cell("""
        @guarded
        def prune(items):
            for item in items:
                items.remove(item)
            return items
        prune([1, 2, 3])
    """)
    assert output.error.startswith("LockError")
    assert re.findall(r"Cell In\[\d+\], line (\d+)", output.traceback)[0] == "6"
    assert re.search(r"-> [34] +(for item in items:|items\.remove)", output.traceback)


@pytest.mark.parametrize("opening", ["f = keep(io.StringIO())\n", "with scoped(io.StringIO()):\n "])
def test_a_traceback_points_at_the_line_that_raised_and_not_at_the_cleanup(cell, opening):
    output = cell(f"def fail():\n    {opening}    1 / 0\nfail()")
    assert re.findall(r"Cell In\[\d+\], line (\d+)", output.traceback) == ["4", "3"]


def test_timeit_gets_no_false_warning(cell):
    assert "scopeguard" not in cell("%timeit -n1 -r1 with scoped(io.StringIO()): pass").printed


def test_a_lock_counted_list_from_an_earlier_cell(cell):
    cell("jobs = LockedList([1, 2])")
    assert cell("for job in jobs:\n    jobs.append(job)").error.startswith("LockError")
    assert shown(cell("len(jobs)")) == "2"


def test_a_loop_over_a_table_from_an_earlier_cell(cell):
    cell("points = soa.allocate(Point, 3)")
    loop = "with points.write() as rows:\n    for i in range(3):\n        rows[i].x += i\n"
    assert "direct column access" in cell(f"%%scopeguard diff\n{loop}").printed
    assert shown(cell(f"{loop}points.to_pandas().x.tolist()")) == "[0.0, 1.0, 2.0]"


def test_top_level_await(cell):
    output = cell("""
        async def fill(file):
            kept = keep(file)
            await asyncio.sleep(0)
        await fill(file := io.StringIO())
        with scoped(io.StringIO()) as other:
            await asyncio.sleep(0)
        file.closed, other.closed
    """)
    assert shown(output) == "(True, True)"


def test_a_compile_error_stops_the_cell_and_the_extension_stays(cell):
    output = cell("""
        print("ran")
        def load():
            with scoped(io.StringIO()) as f:
                return f
    """)
    assert output.printed == "" and "ScopeError: SG101" in output.error
    assert "4 |         return f" in output.traceback
    assert shown(cell(OWNER)) == "True"


def test_a_warning_is_shown_and_the_cell_runs(cell):
    output = cell("def lines():\n    with scoped(open('x')) as f:\n        yield from f\n1")
    assert output.value == "1" and output.printed.startswith("scopeguard: warning: SG107")


def test_a_region_cell(cell):
    cell("allocator = np._core.multiarray.get_handler_name")
    output = cell("""
        %%region
        text = '''a
        b'''
        await asyncio.sleep(0)
        é = 1; allocator(), text
    """)
    inside, text = eval(shown(output))
    assert text == "a\nb"
    assert shown(cell("allocator()")) == "'default_allocator'" != repr(inside)
    assert shown(cell("'_sg_shown' in globals()")) == "False"
    assert shown(cell("%%region\n# empty")) is None
    assert cell("%%region now\n1").printed.startswith("UsageError")


def test_an_error_in_a_region_cell_is_at_its_own_line_and_columns(cell):
    output = cell("%%region\nzero = 0\nif True:\n    1 + 1 / zero\n")
    assert re.search(r"Cell In\[\d+\], line 4", output.traceback)
    place = "import sys, traceback; f = traceback.extract_tb(sys.last_traceback)[-1]"
    assert shown(cell(f"{place}; f.colno, f.end_colno")) == "(8, 16)"
    assert shown(cell("allocator()")) == "'default_allocator'"


def test_diff_shows_the_rewrite_and_runs_nothing(cell):
    output = cell(f"\n    %%scopeguard diff\n    print('ran' * 2){OWNER}")
    assert "-    kept = keep(file)" in output.printed and "owner: " in output.printed
    assert "ranran" not in output.printed
    assert "nothing to rewrite" in cell("%%scopeguard diff\n!ls").printed
    assert "line 2: syntax error" in cell("%%scopeguard diff\nx = = 1").printed


def test_without_the_extension_errors_say_to_load_it(cell):
    cell("%unload_ext scopeguard")
    try:
        assert "`%load_ext scopeguard`" in cell(OWNER).error
        assert "`%load_ext scopeguard`" in cell("@guarded\ndef f(): ...").error
    finally:
        cell("%load_ext scopeguard")


@pytest.mark.parametrize("ending", ["", "[:2]", "[0]", ".split_at(1)"])
def test_a_displayed_view_does_not_lock_its_table(cell, ending):
    cell("table = soa.allocate(Point, 3)\n'kept'")
    assert shown(cell(f"table.read(){ending}"))
    assert shown(cell("with table.write() as rows:\n    rows.x = 1\n__")) == "'kept'"


def test_a_view_with_a_name_still_locks_it_and_says_where_it_was_taken(cell):
    cell("table = soa.allocate(Point, 3)\nheld = table.read()\nheld")
    assert re.search(r"taken at cell In\[\d+\], line 2,", cell("table.write()").error)
    assert shown(cell("len(held)")) == "3"


def test_the_trail_across_cells_that_await(cell):
    cell("best = trail.Cell(0)\nstart = trail.mark()")
    cell("await asyncio.sleep(0)\nbest.value = 1\nlate = trail.mark()")
    assert "A cell that uses `await` runs as a task" in cell("trail.undo_to(late)").error
    assert shown(cell("trail.undo_to(start)\nbest.value")) == "0"


@pytest.mark.parametrize(
    "code",
    [
        "%%region\nc = a * a + root(a) * 2\nc",
        "%%time\n%%region\nc = a * a + root(a) * 2\nc",
        "with sg.region():\n    c = a * a + root(a) * 2",
        "@sg.region\ndef f(a):\n    return a * a + root(a) * 2\nc = f(a)",
    ],
)
def test_numpy_code_is_fused(cell, code):
    cell("from numpy import sqrt as root\na = np.arange(1e5)\nbefore = sg.region_stats().fused")
    assert not cell(code).error
    same = "c.tobytes() == (a * a + root(a) * 2).tobytes()"
    assert shown(cell(f"sg.region_stats().fused - before, {same}")) == "(1, True)"
