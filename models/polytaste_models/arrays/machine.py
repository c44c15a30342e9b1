"""How much of this machine a process may use. In a container, the system's own figures are the host's.

Limits come from the process's control group and all those above it, in cgroup v1 or v2.
"""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

MEMBERSHIP = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")

# For v2 and v1: the limit's file, the usage's file, and the prefix of the totals in memory.stat.
_MEMORY = (("memory.max", "memory.current", ""), ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"))
_QUOTA = (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))


def visible_cores() -> int:
    """The cores that this process may be scheduled on, which is what libraries size their pools by."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cores() -> int:
    """How many threads can be kept busy. A quota of one and a half cores needs two."""
    found = [visible_cores()]
    for group in _groups("cpu"):
        for files in _QUOTA:
            # No limit is written as "max" or as -1.
            with suppress(OSError, ValueError):
                quota, period = (int(word) for name in files for word in (group / name).read_text().split())
                if quota > 0 and period > 0:
                    found.append(math.ceil(quota / period))
    return min(found)


def free_memory() -> int:
    """The bytes that this process can still take without being killed."""
    found = [psutil.virtual_memory().available]
    for group in _groups("memory"):
        for limit, usage, prefix in _MEMORY:
            with suppress(OSError, ValueError):
                found.append(max(int((group / limit).read_text()) - _held(group, usage, prefix), 0))
    return min(found)


def _held(group: Path, usage: str, prefix: str) -> int:
    """A group's usage counts cached files too, which the system drops before it kills anything."""
    held = 0
    with suppress(OSError, ValueError):
        held = int((group / usage).read_text())
        counts = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
        held -= sum(int(counts.get(f"{prefix}{state}_file", 0)) for state in ("active", "inactive"))
    return max(held, 0)


def _groups(controller: str) -> Iterator[Path]:
    """Some need not exist: a container may see its own group at the top, under the host's name for it."""
    lines = []
    with suppress(OSError):
        lines = MEMBERSHIP.read_text().splitlines()
    for line in lines:
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(name.lstrip("/"))
            for top in {controllers, controllers and controller}:
                yield from (GROUPS / top / each for each in (own, *own.parents))
