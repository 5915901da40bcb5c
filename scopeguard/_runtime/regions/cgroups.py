"""The memory limit that Linux puts on this process's container or service."""

import os


def memory_limit(root: str = "/") -> int | None:
    """The lowest limit in bytes of its control group and those above it, in version 1 or 2."""
    limits = []
    for line in _lines(os.path.join(root, "proc/self/cgroup")):
        _, controllers, group = line.split(":", 2)
        if not controllers:
            mount, files = "sys/fs/cgroup", ["memory.max", "memory.high"]
        elif "memory" in controllers.split(","):
            mount, files = "sys/fs/cgroup/memory", ["memory.limit_in_bytes"]
        else:
            continue
        # A container often has its own group at the top of the mount, whatever its name.
        parts = group.split("/")
        for depth in range(1, len(parts) + 1):
            for file in files:
                limits += _lines(os.path.join(root, mount, *parts[:depth], file))
    return min((int(limit) for limit in limits if limit.isdecimal()), default=None)


def _lines(path: str) -> list[str]:
    try:
        with open(path, "rb") as file:
            return [os.fsdecode(line) for line in file.read().splitlines()]
    except OSError:
        return []
