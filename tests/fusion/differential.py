"""Random NumPy functions on random operands, run as written and fused, with all that can differ."""

import random
import warnings
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from scopeguard import region_stats
from scopeguard._runtime.fusion import attempt, controls
from tests.modes import load

ARRAYS, SCALARS = ("a", "b", "c"), ("p", "q")
_UFUNCS = [
    [
        name
        for name, found in sorted(vars(np).items())
        if isinstance(found, np.ufunc) and (found.nin, found.nout) == (count, 1)
        if not found.signature and not name.startswith("_")
    ]
    for count in (1, 2)
]
_ARITHMETIC = ["+", "-", "*", "/"]
_RARE_OPERATORS = ["//", "%", "**", "&", "|", "^", "<<", ">>"]
_COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]
_LITERALS = ["2", "3", "0.5", "-1", "2.0", "1.5", "0", "1", "0.1", "7"]
_ODD_LITERALS = ["-0.0", "300", "1e40", "1e-50", "True", "1j", "2**62", "-129", "np.pi", "70000"]
_EXPONENTS = ["2", "2", "0.5", "-1", "3", "2.0", "1", "0", "1.5", "p"]
_TYPES = ["float", "np.float32", "int", "'int16'", "bool", "np.uint8", "complex", "a.dtype"]
_SLICES = ["1:-1", "2:", ":-2"]
_SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-310, 1e-40, 1e308, 3e38, -1.0, 1.0]
_SHAPES = [
    (7,),
    (67,),
    (1030,),
    (2500,),
    (5, 9),
    (40, 33),
    (3, 1100),
    (700, 3),
    (6, 7, 8),
    (4, 1, 9),
]
# Over 256 KB, where NumPy reuses its temporaries, and over two threads' shares.
_LARGE_SHAPES = [(40_000,), (190, 211), (33, 35, 37)]


class Writer:
    def __init__(self, rng):
        self.rng = rng
        self.oddness = rng.choice([0, 0.1, 0.3])
        self.is_stencil = rng.random() < 0.3
        self.names = []

    def array(self, name=None):
        name = name or self.rng.choice(ARRAYS)
        return f"{name}[{self.rng.choice(_SLICES)}]" if self.is_stencil else name

    def scalar(self):
        odd = self.rng.random() < self.oddness
        return self.rng.choice(_ODD_LITERALS if odd else [*_LITERALS, *SCALARS, *SCALARS])

    def operand(self, depth):
        return self.scalar() if self.rng.random() < 0.3 else self.expression(depth)

    def expression(self, depth):
        rng = self.rng
        if not depth:
            return rng.choice(self.names) if self.names and rng.random() < 0.6 else self.array()
        first = self.expression(depth - 1)
        second, third = self.operand(rng.randrange(depth)), self.operand(rng.randrange(depth))
        left, right = rng.sample([first, second], 2)
        odd = [
            f"({left} {rng.choice(_RARE_OPERATORS)} {right})",
            f"({left} {rng.choice(_COMPARISONS)} {right})",
            f"np.{rng.choice(_UFUNCS[0])}({first})",
            f"np.{rng.choice(_UFUNCS[1])}({left}, {right})",
            f"({rng.choice('~+')}{first})",
            f"{first}.astype({rng.choice(_TYPES)})",
            f"np.where({left}, {right}, {third})",
            f"{first}.clip({rng.choice([second, 'None'])}, {third})",
        ]
        usual = [
            f"({first} ** {rng.choice(_EXPONENTS)})",
            f"np.where({first} {rng.choice(_COMPARISONS)} {second}, {left}, {third})",
            f"np.clip({first}, {second}, {third})",
            f"{rng.choice(['sqrt', 'abs', 'np.exp', 'np.sin', 'np.log', 'np.radians'])}({first})",
            f"(-{first})",
        ]
        if rng.random() < self.oddness * 1.5:
            return rng.choice(odd)
        if rng.random() < 0.35:
            return rng.choice(usual)
        return f"({left} {rng.choice(_ARITHMETIC)} {right})"

    def function(self, name):
        rng, lines = self.rng, []
        for _ in range(rng.choice([0, 0, 1, 2, 4])):
            target, value = rng.choice("tuv"), self.expression(rng.randint(0, 2))
            is_augmented = target in self.names and rng.random() < 0.5
            lines.append(f"{target} {self.operator() if is_augmented else ''}= {value}")
            self.names.append(target)
        value = self.expression(rng.randint(1, 3))
        kept = rng.sample(self.names, min(len(self.names), rng.randint(0, 2)))
        view = self.array("a") if self.is_stencil else "a[...]"
        lines += rng.choice(
            [
                [f"return {', '.join([value, *kept])}"],
                [f"w = {value}", f"return [{', '.join(['w', *kept])}]"],
                [f"{view} = {value}", f"return [{', '.join(kept)}]"],
                [
                    f"{self.array('a')} {self.operator()}= {value}",
                    f"return [{', '.join(['a', *kept])}]",
                ],
            ]
        )
        return f"@region\ndef {name}(a, b, c, p, q):\n" + "".join(f"    {x}\n" for x in lines)

    def operator(self):
        return self.rng.choice(_RARE_OPERATORS if self.rng.random() < self.oddness else _ARITHMETIC)


def operands(seed, *, large):
    """The arguments, and the arrays that own their memory. A seed always gives equal ones."""
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    shape = rng.choice(_LARGE_SHAPES if rng.random() < large else _SHAPES)
    types = rng.choice(["d", "d", "d", "f", "fd", "dl", "l", "dD", "fF", "?bBhHiIlLfdFDe"])
    layouts = rng.choice(["C", "C", "C", "F", "P", "Cb", "Fb", "Cs", "Co", "CFPbsroxz"])
    special, lowest = rng.choice([0, 0, 0.002, 0.3]), rng.choice([0.5, 0.5, -9])
    permutation = rng.sample(range(len(shape)), len(shape))
    owners, arrays = [], []

    def new(lengths):
        dtype = np.dtype(rng.choice(types))
        values = numbers.uniform(lowest, 9, lengths)
        if dtype.kind in "fc":
            chosen = numbers.random(lengths) < special
            values[chosen] = numbers.choice(_SPECIAL, int(chosen.sum()))
        elif special:
            values = numbers.integers(-(2**63), 2**63, lengths) >> numbers.integers(0, 64, lengths)
        with np.errstate(all="ignore"):
            values = (values > 4 if dtype.kind == "b" else values).astype(dtype)
            if dtype.kind == "c":
                values.imag = numbers.uniform(-2, 2, lengths)
        owners.append(values)
        return values

    for _ in ARRAYS:
        match rng.choice(layouts):
            case "F":
                array = new(shape[::-1]).T
            case "P":
                array = new([shape[i] for i in permutation]).transpose(np.argsort(permutation))
            case "b" if arrays:
                array = new([rng.choice([1, n]) for n in shape][rng.randrange(len(shape)) :])
            case "s":
                array = new((*shape[:-1], 2 * shape[-1]))[..., rng.choice(np.s_[::2, : shape[-1]])]
            case "r":
                array = np.flip(new(shape), rng.randrange(len(shape)))
            case "o" if arrays:
                array = rng.choice([arrays[0], arrays[0][...], arrays[0][::-1], arrays[0][:1]])
            case "x":
                array = np.broadcast_to(new(shape[-1:]), shape)
            case "z":
                array = new(shape).astype(owners[-1].dtype.newbyteorder())
            case _:
                array = new(shape)
        arrays.append(array)
    usual = [2, 0.5, 1.25, -1, 3, np.float64(0.75), 2.0]
    odd = [np.float32(2), np.int8(-3), np.uint8(200), np.array(0.5), True, 1e300, -200, 2**53 + 1]
    odd += [np.float64("nan"), 0, np.int64(2), 1 + 2j, np.uint64(5), np.array(2, "i")]
    return [*arrays, *(rng.choice(rng.choice([usual, usual, odd])) for _ in SCALARS)], owners


def describe(value, known):
    """All that a program can see of a value. `known` has the objects that it might be or share."""
    if isinstance(value, list | tuple):
        return [describe(item, [*known, *value[:i]]) for i, item in enumerate(value)]
    array = np.asarray(value)
    parts = (array.real, array.imag) if array.dtype.kind == "c" else (array,)
    if array.dtype.kind in "fc":
        with np.errstate(all="ignore"):
            parts = [np.where(part != part, array.real.dtype.type("nan"), part) for part in parts]
    return {
        "type": (type(value), array.dtype.char, array.dtype.isnative, array.shape),
        "strides": [s for s, n in zip(array.strides, array.shape, strict=True) if n > 1],
        "flags": (array.flags.c_contiguous, array.flags.f_contiguous, array.flags.owndata),
        "aliases": array.ndim and [(value is k, np.may_share_memory(value, k)) for k in known],
        "bits": repr(value) if array.dtype.kind in "OgG" else [part.tobytes() for part in parts],
    }


def observe(function, seed, large):
    arguments, owners = operands(seed, large=large)
    rng = random.Random(seed)
    errors = rng.choice(
        [{"all": "ignore"}, {"all": "ignore"}, {}, {}, {"all": "warn"}, {"all": "raise"}]
    )
    with warnings.catch_warnings(record=True) as caught, np.errstate(**errors):
        warnings.simplefilter(rng.choice(["always", "always", "error"]))
        try:
            result = function(*arguments)
        except Exception as error:
            trace = error.__traceback__
            while trace.tb_frame.f_code.co_name != function.__name__:
                trace = trace.tb_next
            outcome = (type(error), str(error), trace.tb_lineno)
        else:
            outcome = None
    return {
        "outcome": outcome or describe(result, arguments),
        "memory": describe(owners, []),
        "warnings": [(each.category, str(each.message), each.lineno) for each in caught],
    }


@contextmanager
def eagerly(*, jit):
    """Fuses arrays of any size, and compiles at once or never."""
    mode, jit_mode = controls.set_fusion_mode(controls.EAGER), controls.modes.jit
    controls.modes.jit = controls.EAGER if jit else controls.OFF
    attempt.site_of.cache_clear()  # a kernel that was compiled before would stay so
    try:
        yield
    finally:
        controls.set_fusion_mode(mode)
        controls.modes.jit = jit_mode


class Tally(NamedTuple):
    calls: int
    fused: int
    differences: list[str]


def compare_random_functions(seed, *, functions, calls_each, jit, large=0.05):
    rng = random.Random(seed)
    texts = [Writer(rng).function(f"f{number}") for number in range(functions)]
    text = "import numpy as np\nfrom numpy import sqrt\nfrom scopeguard import region\n"
    text += "".join(texts)
    # Not the plain mode, whose wrapper holds arguments that NumPy could otherwise reuse.
    written, rewritten = load(text, "hooked", fuse=False), load(text, "hooked")
    fused, differences = 0, []
    with eagerly(jit=jit):
        for number in range(functions):
            for _ in range(calls_each):
                call, before = rng.randrange(2**32), region_stats().fused
                expected = observe(getattr(written, f"f{number}"), call, large)
                threads = controls.thread_count.set(1 + call % 3)
                found = observe(getattr(rewritten, f"f{number}"), call, large)
                controls.thread_count.reset(threads)
                fused += region_stats().fused > before
                if found != expected:
                    parts = [key for key in found if found[key] != expected[key]]
                    differences.append(f"{parts} differ for operands {call} in\n{texts[number]}")
    return Tally(functions * calls_each, fused, differences)
