"""Each case behaves as it does without the rewrite, and has as many fused runs as it says."""

import pytest

from scopeguard import region_stats
from tests.fusion.samples import behaviour, load_case

HELPERS = """
    @dataclasses.dataclass(frozen=True)
    class Frozen:
        x: object = 0

    class Loud:
        reads = 0
        @property
        def x(self):
            self.reads += 1
            return A
        @x.setter
        def x(self, value):
            warnings.warn("old", DeprecationWarning, stacklevel=2)

    class Unhashable(tuple):
        __hash__ = None

    class Doubling(np.ndarray):
        def __add__(self, other):
            return 2 * np.asarray(self)

    def evaluate(name):
        return inspect.currentframe().f_back.f_locals[name]

    NAME = "t"
"""

FUSED = {
    "operators": "return -A ** 2 / (B % 3) + C // 2",
    "comparisons and bits": "return ~(A > B) & (B <= C) | (A == 2)",
    "where, clip and astype": "return np.where(A > 3, A, 0).clip(1, B).astype(np.float32)",
    "ufuncs under any name": "return sin(A) * np.hypot(B, 2) + abs(C)",
    "a ufunc imported as another": "from numpy import exp as grow\nreturn grow(A) * B",
    "a ufunc under a local name": "grow = np.exp\nreturn grow(A) * B",
    "a ufunc of an array namespace": "xp = [np][0]\nreturn xp.exp(A) * B",
    "broadcasting": "return np.sin(A[:400, None]) * B[:400] + 1",
    "several results": "t = A * B\nu = t + 1\nv = t - 1\nreturn [u, v]",
    "equal results are two arrays": "t = A * B\nu, v = t + 1, t + 1\nreturn [u, v]",
    "Fortran order": "f = A[1:].reshape(700, 200).T\nreturn f * 2 + f",
    "a store": "x = np.zeros(N)\nx[1:-1] = A[2:] - A[:-2] * 2\nreturn x",
    "a store that is read at an offset": "x = A.copy()\nx[1:] = x[:-1] * 2 + B[1:]\nreturn x",
    "a store that casts": "x = np.zeros(N, 'i2')\nx[:] = A * B + 1\nreturn x",
    "an update through an alias": "x = y = A.copy()\nx += B * 2\nreturn x, y",
    "NaN in the data": "x = np.full(N, np.nan)\nreturn np.where(x < 1, np.sqrt(x), x * A)",
    "an ignored error": "with np.errstate(all='ignore'):\n    return A / HOLED + 1",
    "the length of a list": "parts = [A, B]\nreturn (A + B) / len(parts)",
    "the length of a tuple": "parts = (A, Unhashable())\nreturn (A + B) / len(parts)",
    "a name that a closure reads": "get = lambda: t\nt = A * B\nu = t + 1\nreturn get(), u",
    "a name that is deleted": "t = A * B\nu = t + 1\ndel t\nreturn u",
    "a name read through the frame": "t = A * B\nu = t + 1\nreturn evaluate(NAME), u",
    "a name read by inspect": """
        t = A * B
        u = t + 1
        return inspect.stack()[0].frame.__getattribute__("f_locals")[NAME], u
    """,
    "a name that a handler reads": """
        with contextlib.suppress(KeyError):
            t = A * B
            u = t + 1
            {}[1]
            t = 0
        return t, u
    """,
    "an old value is let go of": """
        t = A.copy()
        old = weakref.ref(t)
        t = t * B
        u = t + 1
        return old() is None, u
    """,
    "an attribute of a name from the run": """
        outer = types.SimpleNamespace(inner=types.SimpleNamespace())
        t = A * B
        inner = outer.inner
        inner.x = t + 1
        return outer.inner.x
    """,
    "the line of a store that raises": "o = Frozen()\nt = A * B\nu = t + 1\no.x = u * 2",
    "the line of a setter's warning": "o = Loud()\nt = A * B\no.x = t * 2",
    "the names after a store has raised": """
        o = Frozen()
        try:
            t = A * B
            o.x = t * 2
        except AttributeError:
            return t
    """,
}

AS_WRITTEN = {
    "small arrays": "return A[:100] * 2 + 1",
    "a warning": "t = A * 2\nu = t / HOLED\nreturn u + 1",
    "shapes that do not match": "t = A * 2\nu = t + B[:5]\nreturn u + 1",
    "a missing global": "t = A * 2\nreturn t + absent",
    "a scalar's own error": "zero = len([])\nreturn A * 2 + 1 / zero",
    "a read-only target": "x = np.broadcast_to(A, N)\nx[:] = A * 2 + 1",
    "a subclass": "x = A.view(Doubling)\nreturn np.asarray(x * 3 + 1)",
    "a masked array": "x = np.ma.masked_less(A, 3)\nreturn (x * 3 + 1).mask",
    "a list": "x = [1]\nx += A * 2\nreturn len(x)",
    "a property is read once": "o = Loud()\nt = o.x * 2 + 1\nreturn t, o.reads",
    "a patched np": """
        global np
        np = types.SimpleNamespace(exp=lambda x: x)
        return np.exp(A) * 2
    """,
    "a call that changes an operand": """
        x = A.copy()
        def clear():
            x[:] = 0
            return B
        return x * 2 + clear()
    """,
    "an update that warns is made once": "x = A.copy()\nx += C / HOLED\nreturn x",
    "an error leaves the target alone": """
        x = A.copy()
        with contextlib.suppress(FloatingPointError), np.errstate(all="raise"):
            x[:] = C / HOLED + 1
        return x
    """,
    "a warning that is an error does too": """
        x = A.copy()
        warnings.simplefilter("error")
        with contextlib.suppress(RuntimeWarning):
            x[:] = C / HOLED + 1
        return x
    """,
    "an element of the target": "x = A.copy()\nx[:] = C / HOLED + x[1]\nreturn x",
    "an element of the target, in another type": """
        x = A.copy()
        halves = x.view(np.float16)
        t = C / HOLED
        first = halves[0]
        x[:] = t + 1
        return x, first
    """,
}


def runs_that_change_nothing(body, mode):
    with_lines = mode == "hooked"
    expected = behaviour(load_case(body, "plain", above=HELPERS), with_lines=with_lines)
    module, before = load_case(body, mode, above=HELPERS), region_stats()
    assert behaviour(module, with_lines=with_lines) == expected
    return region_stats().fused - before.fused


@pytest.mark.parametrize("body", FUSED.values(), ids=FUSED)
def test_fused(body, lowered_mode):
    assert runs_that_change_nothing(body, lowered_mode) == 1


@pytest.mark.parametrize("body", AS_WRITTEN.values(), ids=AS_WRITTEN)
def test_left_as_written(body, lowered_mode):
    assert runs_that_change_nothing(body, lowered_mode) == 0
