"""When the runtime fuses, compiles and starts threads, and what it survives."""

import signal
import sys
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from scopeguard import compare, region, region_stats
from scopeguard._runtime.fusion import (
    _native,
    attempt,
    controls,
    edits,
    jit,
    llvm,
    numpy_loops,
    operations,
    stages,
)
from scopeguard._runtime.regions import comparison
from tests.fusion.differential import eagerly
from tests.fusion.samples import fused_runs, load_case
from tests.modes import load, lower, run_program

FORMULA = """
    from scopeguard import region

    @region
    def formula(x, y):
        t = x * y + 1
        return t * t - x / y
"""
X, Y = np.random.default_rng(0).uniform(1, 2, (2, 200_000))
EXPECTED = ((X * Y + 1) * (X * Y + 1) - X / Y).tobytes()
needs_jit = pytest.mark.skipif(not jit.is_available(), reason="needs llvmlite and x86-64")


@pytest.fixture(autouse=True)
def fresh_sites():
    controls.set_fusion_mode(controls.ON)
    attempt.site_of.cache_clear()


@pytest.fixture
def formula(lowered_mode):
    return load(FORMULA, lowered_mode).formula


def test_no_temporary_exists(formula, monkeypatch):
    monkeypatch.setattr(controls.modes, "jit", controls.OFF)
    formula(X, Y)
    tracemalloc.start()
    try:
        assert formula(X, Y).shape == X.shape
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert X.nbytes <= peak < 1.5 * X.nbytes


def test_the_counts(formula):
    before = region_stats()
    for size in (10, 200_000, 10):
        formula(X[:size], Y[:size])
    assert (region_stats().fused - before.fused, region_stats().declined - before.declined) == (
        1,
        2,
    )


@pytest.mark.parametrize(("terms", "least"), [(3, 131_072), (6, 32_768), (20, 16_384)])
def test_a_longer_formula_is_fused_on_smaller_arrays(terms, least):
    text = FORMULA.replace("t = x * y + 1", "pass").replace("t * t - x / y", "+".join("x" * terms))
    formula = load(text, "hooked").formula
    assert [fused_runs(formula, X[:size], None) for size in (least - 1, least)] == [0, 1]


def test_a_site_that_has_long_declined_takes_large_arrays_at_once(formula):
    for _ in range(1000):
        formula(1.0, 2.0)
    assert fused_runs(formula, X, Y) == 1


def test_a_store_next_to_its_operand_has_the_same_bits():
    """NumPy before 2.1 takes arrays that touch to overlap, and then rounds a product otherwise."""
    text = FORMULA.replace("t = x * y + 1", "x[1, :] = y * x[0]").replace("t * t - x / y", "")
    x, y = X[:4400].view(complex).reshape(2, -1).copy(), Y[:2200].view(complex)
    with eagerly(jit=False):
        assert fused_runs(load(text, "hooked").formula, x, y) == 1
    assert x[1].tobytes() == (y * x[0]).tobytes()


def test_series_stay_series(formula):
    pandas = pytest.importorskip("pandas")
    x, y = pandas.Series(X), pandas.Series(Y)[::-1]
    assert fused_runs(formula, x, y) == 0
    assert formula(x, y).to_numpy().tobytes() == EXPECTED


def test_a_tracer_sees_the_lines_as_written():
    def lines_of(function):
        def trace(frame, event, _):
            if event == "line" and frame.f_code.co_name == "formula":
                lines.append(frame.f_lineno)
            return trace

        lines, outer = [], sys.gettrace()
        sys.settrace(trace)
        try:
            function(X, Y)
        finally:
            sys.settrace(outer)
        return set(lines)

    assert lines_of(load(FORMULA, "hooked").formula) == lines_of(load(FORMULA, "plain").formula)


def test_the_setting_turns_it_off(lowered_mode):
    assert fused_runs(load(FORMULA, lowered_mode, fuse=False).formula, X, Y) == 0


def test_nothing_is_fused_if_numpy_changes_its_loops(formula, monkeypatch):
    monkeypatch.setattr(_native, "numpy_loop", lambda capsule: None)
    monkeypatch.setattr(operations, "find_loop", numpy_loops.find_loop.__wrapped__)
    assert fused_runs(formula, X, Y) == 0
    assert formula(X, Y).tobytes() == EXPECTED


def test_an_edit_to_the_lines_as_written_counts_for_large_arrays_too():
    edited = lower(FORMULA).text.replace("    t = x * y + 1", "    t = x * y + 2")
    result = load(edited, "plain").formula(X, Y)
    assert result.tobytes() == ((X * Y + 2) * (X * Y + 2) - X / Y).tobytes()


def test_looking_for_edits_repeats_no_warning(tmp_path):
    path = tmp_path / "sample.py"
    path.write_text(lower(FORMULA).text.replace("    t = x * y", "    t = x") + "digit = '\\d'\n")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert len(edits._outdated_kernels(str(path))) == 1
    assert not caught


@pytest.mark.parametrize(
    ("owner", "name", "error"),
    [
        (stages, "thread_time", ValueError),
        (_native, "read_steps", KeyError),
        (operations, "find_loop", TypeError),
        pytest.param(llvm, "compile_loop", TimeoutError, marks=needs_jit),
    ],
)
def test_a_signal_handlers_error_reaches_the_program(formula, monkeypatch, owner, name, error):
    def handle(*_):
        raise error("from the handler")

    monkeypatch.setattr(owner, name, lambda *_: signal.raise_signal(signal.SIGUSR1))
    outer = signal.signal(signal.SIGUSR1, handle)
    try:
        with eagerly(jit=owner is llvm), pytest.raises(error, match="from the handler"):
            formula(X, Y)
    finally:
        signal.signal(signal.SIGUSR1, outer)


@needs_jit
def test_a_run_is_compiled_only_once_it_is_hot(formula, monkeypatch):
    compiled, compile_loop = [], llvm.compile_loop
    clock = iter(range(1000))  # so that each run takes 4 ms
    monkeypatch.setattr(stages, "thread_time", lambda: 0.004 * next(clock))
    monkeypatch.setattr(llvm, "compile_loop", lambda text: compiled.append(1) or compile_loop(text))
    monkeypatch.setattr(jit, "_account", jit._Account())
    monkeypatch.setattr(jit, "_heats", {})
    for calls, compilations in ((5, 0), (40, 1)):
        assert all(formula(X, Y).tobytes() == EXPECTED for _ in range(calls))
        assert len(compiled) == compilations


@needs_jit
def test_a_damaged_llvmlite_leaves_the_evaluator(formula, monkeypatch):
    monkeypatch.setattr(jit, "_account", jit._Account())
    monkeypatch.setattr(llvm, "compile_loop", llvm.compile_loop.__wrapped__)
    monkeypatch.setattr(llvm, "_start", llvm._start.__wrapped__)
    monkeypatch.setitem(sys.modules, "llvmlite.binding", None)
    with eagerly(jit=True):
        assert fused_runs(formula, X, Y) == 1
        assert formula(X, Y).tobytes() == EXPECTED
    assert jit._account.is_broken


@pytest.mark.parametrize("threads", [2, 7])
def test_threads_are_for_the_region_and_change_no_bit(formula, threads):
    with eagerly(jit=False), region(threads=threads):
        assert controls.thread_count.get() == threads
        assert formula(X, Y).tobytes() == EXPECTED
    assert controls.thread_count.get() == 1


def test_a_worker_thread_fuses(formula):
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(fused_runs, formula, X, Y).result() == 1


def test_an_error_on_any_thread_is_warned_of(lowered_mode):
    case = load_case("with region(threads=4):\n    return A / HOLED + 1", lowered_mode).case
    with eagerly(jit=False), pytest.warns(RuntimeWarning, match="divide by zero") as caught:
        case()
    assert len(caught) == 1


@pytest.mark.slow
def test_the_gil_is_released_and_a_forked_child_can_fuse(tmp_path):
    text = """
        import os, sys, threading, numpy as np
        from scopeguard import region, region_stats

        @region
        def work(x):
            return np.sin(x) * x + 1

        def keep_working():
            while not is_over:
                work(x)

        x, is_over = np.linspace(0, 1, 500_000), False
        expected = work(x).tobytes()
        sys.setswitchinterval(1000)  # this thread now runs only while a kernel lets it
        threading.Thread(target=keep_working).start()
        if (child := os.fork()) == 0:
            before = region_stats().fused
            os._exit(work(x).tobytes() != expected or region_stats().fused == before)
        is_over = True
        print(os.waitpid(child, 0)[1], region_stats().declined)
    """
    result = run_program(tmp_path, "hooked", text, env={"SCOPEGUARD_THREADS": "2"})
    assert result.stdout == "0 0\n", result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variable", "value", "fused", "complaint"),
    [
        ("SCOPEGUARD_FUSE", "0", 0, ""),
        ("SCOPEGUARD_REGIONS", "0", 0, ""),
        ("SCOPEGUARD_THREADS", "many", 1, "SCOPEGUARD_THREADS='many' is ignored"),
    ],
)
def test_the_environment(tmp_path, variable, value, fused, complaint):
    text = f"""{FORMULA}
    import numpy, scopeguard
    formula(numpy.ones(100_000), 2)
    print(scopeguard.region_stats().fused)
    """
    result = run_program(tmp_path, "hooked", text, env={variable: value})
    assert result.stdout == f"{fused}\n" and complaint in result.stderr


class TestCompare:
    @pytest.fixture(autouse=True)
    def hurry(self, monkeypatch):
        monkeypatch.setattr(comparison, "_SECONDS", 0)

    def test_it_runs_both_ways(self, formula, capsys):
        found = compare(formula, X, y=Y)
        assert (found.off.fused, found.on.fused, found.same_bits) == (0, 1, True)
        printed = capsys.readouterr().out
        assert "page faults" in printed and "the bits agree" in printed

    def test_it_sees_a_difference_in_the_arguments_and_leaves_ours_alone(self, capsys):
        numbers, zeros = np.random.default_rng(0), np.zeros(3)
        assert compare(lambda x: numbers.random(out=x).size, zeros).same_bits is False
        assert not zeros.any()
        printed = capsys.readouterr().out
        assert "DIFFER" in printed and "Nothing was offered" in printed

    def test_an_error_leaves_fusion_on(self, formula):
        with pytest.raises(TypeError):
            compare(formula, X, "y")
        assert fused_runs(formula, X, Y) == 1
