"""A region function is still the function that was written."""

import functools
import inspect
import pickle
import subprocess
import sys
import traceback
import typing

import cloudpickle
import numpy as np
import pytest

from scopeguard import region
from tests.modes import dedent, lower, write_files
from tests.regions.support import BYTES, N, holds, in_region, inlined, sample


def test_signature_and_metadata(mode):
    text = '''
        @region
        def scale(x: np.ndarray, /, by: float = 2.0, *rest, function=None, **more) -> float:
            """Scales."""
            return float((x * by).sum()), rest, function, more
    '''
    scale = inlined(text, mode).scale
    assert str(inspect.signature(scale)) == (
        "(x: numpy.ndarray, /, by: float = 2.0, *rest, function=None, **more) -> float"
    )
    assert (scale.__name__, scale.__qualname__, scale.__doc__) == ("scale", "scale", "Scales.")
    assert typing.get_type_hints(scale)["return"] is float
    assert scale(np.ones(N), 3, 4, function=5, x=6) == (3 * N, (4,), 5, {"x": 6})
    assert pickle.loads(pickle.dumps(scale)) is scale


def test_methods_of_every_kind(mode, counters):
    text = """
        class Base:
            def method(self):
                return "base"

        class Model(Base):
            @region
            def method(self):
                __private = np.ones(N)
                return super().method(), in_region() and __private.any()

            @region
            @classmethod
            def above(cls): return cls, in_region()

            @classmethod
            @region()
            def below(cls): return cls, in_region()

            @region
            @staticmethod
            def static(x): return x, in_region()

            @property
            @region
            def size(self): return 3, in_region()
    """
    model = inlined(text, mode).Model()
    results = [model.method(), model.above(), model.below(), model.static(1), model.size]
    assert results == [(each, True) for each in ("base", type(model), type(model), 1, 3)]
    assert sum(counters.endings) == 5


def test_a_decorator_is_inside_the_region_only_if_it_is_below(mode):
    text = """
        def spy(function):
            return lambda: (in_region(), function())

        @spy
        @region
        def above(): return in_region()

        @region
        @spy
        def below(): return in_region()
    """
    module = sample(text, mode)
    assert (module.above(), module.below()) == ((False, True), (True, True))


def test_other_callables(counters):
    assert region(functools.partial(np.sum, np.ones(N)))() == N
    assert holds(region(np.add)(np.ones(N), 1), 2)
    assert counters.endings == (1, 1)


@pytest.mark.parametrize("value", [None, 1024, int, property(len)])
def test_what_is_not_a_function_is_refused(value):
    with pytest.raises(TypeError, match="@region goes on a function"):
        region(value)


def test_locals_are_released_after_the_result_and_the_function_s_own_cleanup(mode, counters):
    text = """
        import io
        from scopeguard import own, scoped

        @region
        def work(seen, early):
            a = np.full(N, 7.0)
            owner = own(io.StringIO(), lambda _: seen.append(in_region()))
            try:
                with scoped(a, lambda array: seen.append(array[0])):
                    if early:
                        return a[1] + owner.tell()
                never_bound_on_that_path = a * 2
            finally:
                seen.append(a[2])
    """
    if mode == "plain":  # `own` needs the rewrite
        text = text.replace(
            "own(io.StringIO(), lambda _: seen.append(in_region()))", "io.StringIO()"
        )
    work = inlined(text, mode).work
    for early, result in ((True, 7), (False, None)):
        seen = []
        assert work(seen, early) == result
        assert seen == ([7, 7] if mode == "plain" else [7, 7, True])
    assert counters.endings == (2, 0)


@pytest.mark.parametrize(
    "capture",
    [
        "return lambda: a",
        "def get(): return a\nreturn get",
        "class Box:\n    def get(self): return a\nreturn Box().get",
        "return (a for _ in range(1)).__next__",
        "return [lambda: a for _ in range(1)][0]",
        "def get():\n    nonlocal a\n    return a\nreturn get",
        "frame = sys._getframe()\nreturn lambda: frame.f_locals['a']",
        "names = peek()\nreturn lambda: names['a']",
        "try:\n    1 / 0\nexcept Exception as error:\n    caught = [error.__traceback__]\n"
        "return lambda: caught[0].tb_frame.f_locals['a']",
        "sum = lambda lazy: lazy\nreturn sum(a for _ in range(1)).__next__",
    ],
)
def test_a_local_that_can_still_be_read_is_not_released(mode, capture):
    body = "".join(f"    {line}\n" for line in f"a = np.full(N, 7.0)\n{capture}".splitlines())
    module = sample(f"@region\ndef work():\n{body}", mode, sys=sys)
    module.peek = lambda: sys._getframe(1).f_locals
    assert holds(module.work()(), 7)


def test_globals_and_nonlocals_are_not_released(mode, counters):
    text = """
        def outer():
            mine = None
            @region
            def work():
                global everyones
                nonlocal mine
                mine, everyones, scratch = np.ones(N), np.ones(N), np.ones(N)
            work()
            return mine
    """
    module = inlined(text, mode)
    mine = module.outer()
    assert holds(mine + module.everyones, 2)
    assert counters.live_bytes == 2 * BYTES


def test_a_traceback_names_the_line_that_failed():
    text = """
        @region
        def work():
            a = np.ones(N)
            return a + np.ones(3)
    """
    with pytest.raises(ValueError, match="broadcast") as caught:
        inlined(text, "hooked").work()
    (frame,) = traceback.extract_tb(caught.tb)[1:]
    assert (frame.name, frame.lineno, frame.line) == ("work", 6, "return a + np.ones(3)")


def test_cloudpickle_copies_every_kind_by_value(mode):
    text = """
        def make():
            @region
            def call():
                a = np.ones(N)
                return in_region() and a.any()
            @region
            def steps():
                yield in_region()
            def block():
                with region():
                    return in_region()
            return call, steps, block
    """
    call, steps, block = pickle.loads(cloudpickle.dumps(sample(text, mode).make()))
    assert [call(), *steps(), block()] == [True] * 3
    assert not in_region()


@pytest.mark.slow
def test_joblib_and_dask_workers(program):
    text = """
        import os
        import dask, joblib
        import numpy as np
        from scopeguard import region, region_stats

        @region
        def by_name(n):
            before = region_stats().allocations
            return np.full(1000, n), region_stats().allocations - before, os.getpid()

        def main():
            @region
            def by_value(n):
                before = region_stats().allocations
                return np.full(1000, n), region_stats().allocations - before, os.getpid()

            jobs = [(by_name, 1), (by_value, 2)]
            for results in (
                joblib.Parallel(2)(joblib.delayed(job)(n) for job, n in jobs),
                dask.compute(*(dask.delayed(job)(n) for job, n in jobs),
                             scheduler="processes", num_workers=1),
            ):
                print([(int(a.sum()), count, pid == os.getpid()) for a, count, pid in results])
    """
    result = program("import jobs; jobs.main()", files={"jobs.py": text})
    assert result.stdout == "[(1000, 1, False), (2000, 1, False)]\n" * 2, result.stderr


TYPED = """
    from collections.abc import AsyncIterator, Iterator
    from typing import assert_type

    from scopeguard import region, region_stats, trail

    class Model:
        @region
        def loss(self, weights: list[float], scale: float = 1.0) -> float:
            scaled = [each * scale for each in weights]
            first, *_ = sorted(scaled)
            return first

        @region
        @classmethod
        def make(cls) -> "Model":
            return cls()

    @region()
    def rows(count: int) -> Iterator[int]:
        yield count

    @region
    async def stream() -> AsyncIterator[str]:
        yield ""

    def block() -> int:
        with region():
            return region_stats().rewinds

    def search(cell: trail.Cell[int]) -> int:
        with trail.scope():
            return cell.value

    assert_type(Model.make().loss([1.0]), float)
    assert_type(rows(1), Iterator[int])
    assert_type(stream(), AsyncIterator[str])
    Model().loss("wrong")  # type: ignore[arg-type]
"""


@pytest.mark.slow
def test_types_survive_and_generated_code_passes_the_linters(tmp_path, pytestconfig):
    generated = lower(TYPED).text
    assert "RELEASED" in generated
    write_files(tmp_path, {"written.py": dedent(TYPED), "generated.py": generated})
    files = sorted(tmp_path.glob("*.py"))
    mypy = ["mypy", "--strict", "--follow-imports=silent"]
    for tool in (mypy, ["ruff", "check", "--isolated", "--select=F"]):
        command = [sys.executable, "-m", *tool, *files]
        result = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
