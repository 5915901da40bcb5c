"""Array kernels in three forms: as people write them, by hand with `out=`, and for numexpr.

Each takes three inputs between 1 and 2. The `out=` forms get their scratch arrays for free.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


def moneyness(spot, strike, years):
    """The d1 and d2 of Black-Scholes."""
    spread = 0.2 * np.sqrt(years)
    d1 = (np.log(spot / strike) + 0.07 * years) / spread
    d2 = d1 - spread
    return spot * d1 - strike * d2


def moneyness_out(spot, strike, years, spread, d1, d2):
    np.multiply(np.sqrt(years, out=spread), 0.2, out=spread)
    np.log(np.divide(spot, strike, out=d1), out=d1)
    d1 += np.multiply(years, 0.07, out=d2)
    d1 /= spread
    np.subtract(d1, spread, out=d2)
    d1 *= spot
    d2 *= strike
    d1 -= d2
    return d1


def moneyness_numexpr(evaluate, spot, strike, years):
    d1 = evaluate("(log(spot / strike) + 0.07 * years) / (0.2 * sqrt(years))", locals())
    return evaluate("spot * d1 - strike * (d1 - 0.2 * sqrt(years))", locals())


def adam(gradient, mean, variance):
    """One step of the optimiser."""
    mean = 0.9 * mean + 0.1 * gradient
    variance = 0.999 * variance + 0.001 * gradient * gradient
    return 0.01 * mean / (np.sqrt(variance) + 1e-8)


def adam_out(gradient, mean, variance, step, scale, term):
    np.multiply(mean, 0.9, out=step)
    step += np.multiply(gradient, 0.1, out=term)
    np.multiply(variance, 0.999, out=scale)
    scale += np.multiply(np.multiply(gradient, 0.001, out=term), gradient, out=term)
    step *= 0.01
    step /= np.add(np.sqrt(scale, out=scale), 1e-8, out=scale)
    return step


def adam_numexpr(evaluate, g, mean, variance):
    step = "0.01 * (0.9 * mean + 0.1 * g) / (sqrt(0.999 * variance + 0.001 * g * g) + 1e-8)"
    return evaluate(step, locals())


def lorenz(x, y, z):
    """The squared speed at many points of the attractor."""
    dx = 10.0 * (y - x)
    dy = x * (28.0 - z) - y
    dz = x * y - 2.5 * z
    return dx * dx + dy * dy + dz * dz


def lorenz_out(x, y, z, total, rate, term):
    np.multiply(np.subtract(y, x, out=total), 10.0, out=total)
    total *= total
    np.multiply(np.subtract(28.0, z, out=rate), x, out=rate)
    rate -= y
    total += np.multiply(rate, rate, out=rate)
    np.multiply(x, y, out=rate)
    rate -= np.multiply(z, 2.5, out=term)
    total += np.multiply(rate, rate, out=rate)
    return total


def lorenz_numexpr(evaluate, x, y, z):
    return evaluate("(10 * (y - x))**2 + (x * (28 - z) - y)**2 + (x * y - 2.5 * z)**2", locals())


def burgers(u, viscosity, force):
    """An explicit step of Burgers' equation."""
    slope = u[2:] - u[:-2]
    bend = u[2:] - 2.0 * u[1:-1] + u[:-2]
    return u[1:-1] + 0.01 * (viscosity[1:-1] * bend - u[1:-1] * slope + force[1:-1])


def burgers_out(u, viscosity, force, slope, bend, _):
    slope, bend, middle = slope[1:-1], bend[1:-1], u[1:-1]
    np.subtract(u[2:], u[:-2], out=slope)
    np.subtract(u[2:], np.multiply(middle, 2.0, out=bend), out=bend)
    bend += u[:-2]
    bend *= viscosity[1:-1]
    bend -= np.multiply(middle, slope, out=slope)
    bend += force[1:-1]
    bend *= 0.01
    bend += middle
    return bend


def burgers_numexpr(evaluate, u, viscosity, force):
    views = {"a": u[:-2], "b": u[1:-1], "c": u[2:], "v": viscosity[1:-1], "f": force[1:-1]}
    return evaluate("b + 0.01 * (v * (c - 2 * b + a) - b * (c - a) + f)", views)


def correlation(x, y, weight):
    """Pearson's coefficient, weighted."""
    dx = x - x.mean()
    dy = y - y.mean()
    spread = (weight * dx * dx).sum() * (weight * dy * dy).sum()
    return (weight * dx * dy).sum() / np.sqrt(spread)


def correlation_out(x, y, weight, dx, dy, term):
    def weighted(a, b):
        return np.multiply(np.multiply(weight, a, out=term), b, out=term).sum()

    np.subtract(x, x.mean(), out=dx)
    np.subtract(y, y.mean(), out=dy)
    return weighted(dx, dy) / np.sqrt(weighted(dx, dx) * weighted(dy, dy))


def correlation_numexpr(evaluate, x, y, weight):
    names = {"x": x, "y": y, "w": weight, "a": x.mean(), "b": y.mean()}
    terms = ("w * (x - a) * (y - b)", "w * (x - a)**2", "w * (y - b)**2")
    both, first, second = (evaluate(term, names).sum() for term in terms)
    return both / np.sqrt(first * second)


def cross_entropy(logits, bias, target):
    """The loss of a softmax."""
    scores = logits + bias
    shifted = scores - scores.max()
    log_share = shifted - np.log(np.exp(shifted).sum())
    return -(target * log_share).sum()


def cross_entropy_out(logits, bias, target, scores, term, _):
    np.add(logits, bias, out=scores)
    scores -= scores.max()
    scores -= np.log(np.exp(scores, out=term).sum())
    scores *= target
    return -scores.sum()


def cross_entropy_numexpr(evaluate, logits, bias, target):
    scores = evaluate("logits + bias", locals())
    top = scores.max()
    offset = top + np.log(evaluate("exp(scores - top)", locals()).sum())
    return -evaluate("target * (scores - offset)", locals()).sum()


class Kernel(NamedTuple):
    plain: Callable
    with_out: Callable
    with_numexpr: Callable


KERNELS = {
    "moneyness": Kernel(moneyness, moneyness_out, moneyness_numexpr),
    "adam": Kernel(adam, adam_out, adam_numexpr),
    "lorenz": Kernel(lorenz, lorenz_out, lorenz_numexpr),
    "burgers": Kernel(burgers, burgers_out, burgers_numexpr),
    "correlation": Kernel(correlation, correlation_out, correlation_numexpr),
    "cross_entropy": Kernel(cross_entropy, cross_entropy_out, cross_entropy_numexpr),
}


def inputs(size):
    """Made in place: freeing a temporary here would raise glibc's thresholds."""
    arrays = [np.arange(size // 8, dtype=float) for _ in range(3)]
    for array, scale in zip(arrays, (1.0, 0.7, 0.4), strict=True):
        array *= scale / len(array)
        array += 1.0
    return arrays
