"""Modules for the hook to find. One that was rewritten has the runtime among its globals."""

SCOPED = """
    from scopeguard import scoped

    def run():
        log = []
        with scoped("lease", log.append):
            log.append("body")
        return log
"""

PLAIN = """
    def prune(items):
        for item in items:
            items.remove(item)
"""

ESCAPING = """
    from scopeguard import scoped

    def leak(path):
        with scoped(open(path)) as f:
            return f
"""

YIELDING = """
    from scopeguard import scoped

    def lines(path):
        with scoped(open(path)) as f:
            yield f.readline()
"""

# `own` raises unless it was rewritten, so calling this is proof of the hook.
OWNING = """
    from scopeguard import own

    def work(number):
        log = []
        held = own(number, log.append)
        return held * 2
"""


def is_rewritten(module):
    return "_sg" in vars(module)
