"""What the verdict knows of builtins and of NumPy. None of these keeps an argument for later."""

import ast
from enum import Enum, auto


class Result(Enum):
    SCALAR = auto()  # holds no array
    RANGE = auto()
    LIST_OF_NUMBERS = auto()
    ELEMENTWISE = auto()  # an array exactly when some argument is one
    ARRAY = auto()
    ARGUMENTS = auto()  # holds what its arguments hold
    CONTAINER = auto()  # the same, and can be added to


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_BUILTINS = {
    Result.SCALAR: _names(
        "all any bool bytes complex float format hash id int isinstance len print repr str"
    ),
    Result.RANGE: _names("range"),
    Result.ELEMENTWISE: _names("abs divmod pow round sum"),
    Result.ARGUMENTS: _names("enumerate frozenset max min reversed slice tuple zip"),
    Result.CONTAINER: _names("dict list set sorted"),
}
_REDUCTIONS = _names(
    """all amax amin any argmax argmin count_nonzero linalg.norm max mean median min nanmax
    nanmean nanmedian nanmin nanprod nanstd nansum nanvar prod ptp std sum var"""
)
_NUMPY = {
    Result.SCALAR: _names(
        """allclose array_equal copyto dtype errstate finfo iinfo isscalar ndim put putmask
        random.seed save savetxt shape size vdot"""
    ),
    Result.ELEMENTWISE: _names(
        """abs absolute add arccos arcsin arctan arctan2 ceil clip cos cosh divide exp expm1
        float32 float64 floor hypot int32 int64 isfinite isinf isnan log log10 log1p log2 maximum
        minimum multiply negative power round sign sin sinh sqrt square subtract tan tanh"""
    ),
}
_NUMPY_WITH_CALLBACK = _names(
    """apply_along_axis apply_over_axes fromfunction fromiter frompyfunc piecewise
    set_printoptions seterrcall vectorize"""
)
_METHODS = {
    Result.SCALAR: _names("fill item tobytes tofile"),
    Result.LIST_OF_NUMBERS: _names("tolist"),
    Result.ARGUMENTS: _names("items keys squeeze swapaxes transpose values view"),
    Result.ARRAY: _names(
        """argsort astype clip conj copy cumprod cumsum diagonal dot flatten nonzero ravel repeat
        reshape round take trace"""
    ),
}
_TYPE_MAKERS = _names(
    """collections.namedtuple enum.Enum enum.IntEnum typing.NamedTuple typing.NewType
    typing.ParamSpec typing.TypedDict typing.TypeVar"""
)

STORING_METHODS = _names("add append appendleft extend insert put put_nowait setdefault update")
CONSUMERS = frozenset(
    f"builtins.{name}" for name in _names("all any dict list max min set sorted sum tuple")
)
SCALAR_ATTRIBUTES = _names("dtype itemsize nbytes ndim shape size strides")
VIEW_ATTRIBUTES = _names("T mT")
SCALAR_CONSTANTS = _names(
    "math.e math.inf math.nan math.pi math.tau numpy.e numpy.inf numpy.nan numpy.newaxis numpy.pi"
)


def result_of_function(dotted: str, call: ast.Call) -> Result | None:
    package, _, name = dotted.partition(".")
    if package == "math" or dotted == "scopeguard.region" or dotted in _TYPE_MAKERS:
        return Result.SCALAR
    if package == "builtins":
        if name.endswith("Error"):
            return Result.ARGUMENTS
        return None if keyword(call, "key") else _look_up(_BUILTINS, name)
    if package != "numpy" or name in _NUMPY_WITH_CALLBACK:
        return None
    if name in _REDUCTIONS:
        return _result_of_reduction(call, operands=1)
    return _look_up(_NUMPY, name) or Result.ARRAY


def result_of_method(name: str, call: ast.Call) -> Result | None:
    if name in _REDUCTIONS:
        return _result_of_reduction(call, operands=0)
    return _look_up(_METHODS, name)


def keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((each.value for each in call.keywords if each.arg == name), None)


def _look_up(table: dict[Result, frozenset[str]], name: str) -> Result | None:
    return next((result for result, names in table.items() if name in names), None)


def _result_of_reduction(call: ast.Call, operands: int) -> Result:
    may_have_axis = (
        len(call.args) > operands
        or any(isinstance(argument, ast.Starred) for argument in call.args)
        or any(each.arg not in ("dtype", "ddof", "ord", "initial") for each in call.keywords)
    )
    return Result.ARRAY if may_have_axis else Result.SCALAR
