"""Array code as people write it. Every peer is given this same text.

Each kernel takes three arrays of numbers between 1 and 2, and may change the first.
"""

import numpy as np


def adam(gradient, mean, variance):
    mean = 0.9 * mean + 0.1 * gradient
    variance = 0.999 * variance + 0.001 * gradient * gradient
    return 0.01 * mean / (np.sqrt(variance) + 1e-8)


def lorenz(x, y, z):
    dx = 10.0 * (y - x)
    dy = x * (28.0 - z) - y
    dz = x * y - 2.5 * z
    return dx * dx + dy * dy + dz * dz


def polynomial(x, y, z):
    return (((0.2 * x - 0.5) * x + 0.3) * x + y) * x + z


def huber(guess, truth, weight):
    error = np.abs(guess - truth)
    return weight * np.where(error < 0.25, 0.5 * error**2, 0.25 * (error - 0.125))


def leapfrog(position, velocity, force):
    position += 1e-3 * (velocity + 5e-4 * force)
    return position


def jacobi(new, u, source):
    new[1:-1, 1:-1] = (
        0.25 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]) - 0.1 * source[1:-1, 1:-1]
    )
    return new


def relax_in_place(u, b, c):
    u[1:-1, 1:-1] = 0.25 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
    return u


def curl(hz, ex, ey):
    hz[:-1, :-1] -= 1e-3 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])
    return hz


def heat(new, u, c):
    middle = u[1:-1, 1:-1, 1:-1]
    along_x = u[2:, 1:-1, 1:-1] - 2.0 * middle + u[:-2, 1:-1, 1:-1]
    along_y = u[1:-1, 2:, 1:-1] - 2.0 * middle + u[1:-1, :-2, 1:-1]
    along_z = u[1:-1, 1:-1, 2:] - 2.0 * middle + u[1:-1, 1:-1, :-2]
    new[1:-1, 1:-1, 1:-1] = middle + 0.125 * (along_x + along_y + along_z)
    return new


def haversine(lat, other, apart):
    h = np.sin((other - lat) / 2) ** 2 + np.cos(lat) * np.cos(other) * np.sin(apart / 2) ** 2
    return 12742.0 * np.arcsin(np.sqrt(np.abs(h)))


def damped_wave(t, rate, phase):
    return np.exp(-rate * t) * np.sin(6.0 * t + phase)


def power_law(mass, radius, offset):
    return 0.7 * mass**3.5 * radius**-1.2 + np.exp(-offset)


def line(count):
    return (count,)


def square(count):
    return (round(count**0.5),) * 2


def cube(count):
    return (round(count ** (1 / 3)),) * 3


def short_rows(count):
    return (*square(count // 12), 12)


# Each case is a kernel, and its arrays' shape for a number of elements.
ARITHMETIC = {
    "adam": (adam, line),
    "lorenz": (lorenz, line),
    "polynomial": (polynomial, line),
    "huber": (huber, line),
    "leapfrog": (leapfrog, line),
    "jacobi": (jacobi, square),
    "relax in place": (relax_in_place, square),
    "curl": (curl, square),
    "heat": (heat, cube),
    "heat, rows of 10": (heat, short_rows),
}
TRANSCENDENTAL = {
    "haversine": (haversine, line),
    "damped wave": (damped_wave, line),
    "power law": (power_law, line),
}
CASES = ARITHMETIC | TRANSCENDENTAL
