"""Random functions, whose every path a list of coin tosses can steer."""

import itertools

NAMES = ("a", "b", "c")


def random_function(rng, simple):
    """Text of `def f():`. `simple(rng)` gives one simple statement.

    The function calls `toss()`, `items()` and `Manager()`, and raises and catches `Oops`.
    """

    def block(depth, in_loop):
        count = rng.randint(1, 3)
        lines = itertools.chain.from_iterable(statement(depth, in_loop) for _ in range(count))
        return [f"    {line}" for line in lines]

    def condition():
        return rng.choice(["toss()", "not toss()", "toss() and toss()", "toss() or not toss()"])

    def statement(depth, in_loop):
        def part(header, loop=in_loop, chance=1.0):
            return [header, *block(depth + 1, loop)] if rng.random() < chance else []

        kinds = ["simple"] * 4 + ["jump"]
        if depth < 3:
            kinds += ["if", "while", "for", "try", "try", "with", "match"]
        match rng.choice(kinds):
            case "simple":
                return [simple(rng)]
            case "jump":
                jumps = ["return", "raise Oops", "assert toss()"]
                return [rng.choice(jumps + ["break", "continue"] * in_loop)]
            case "if":
                first = part(f"if {condition()}:") + part(f"elif {condition()}:", chance=0.3)
                return first + part("else:", chance=0.5)
            case "while":
                return part(f"while {condition()}:", True) + part("else:", chance=0.3)
            case "for":
                loop = part(f"for {rng.choice(NAMES)} in items():", True)
                return loop + part("else:", chance=0.3)
            case "with":
                return part(rng.choice(["with Manager():", "with Manager() as a, Manager():"]))
            case "match":
                cases = part("case True if toss():") + part("case b:", chance=0.5)
                return ["match toss():", *(f"    {line}" for line in cases)]
        lines = part("try:")
        handlers = part("except KeyError:", chance=0.3)
        handlers += part(rng.choice(["except Oops:", "except Oops as c:", "except:"]), chance=0.6)
        lines += handlers + (part("else:", chance=0.3) if handlers else [])
        return lines + part("finally:", chance=0.4 if handlers else 1)

    return "\n".join(["def f():", *block(0, False)]) + "\n"


class Oops(Exception):
    pass


def helpers(rng):
    """The globals of a random function. Each of them sometimes raises."""

    def toss():
        if rng.random() < 0.08:
            raise Oops
        return rng.random() < 0.5

    def items():
        while toss():
            yield 1

    class Manager:
        def __enter__(self):
            toss()

        def __exit__(self, *failure):
            return toss()

    return {"toss": toss, "items": items, "Manager": Manager, "Oops": Oops}
