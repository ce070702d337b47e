"""The resource names that stand for GPUs."""

from fnmatch import fnmatchcase
from functools import lru_cache
from math import inf

from cluster.requests import Requests
from nodes.stacks import STACKS


def gpu_units(requests: Requests) -> int:
    """How many GPUs a pod asks for. A MIG instance, a time slice or a share counts as one."""
    return int(sum(min(amount, _most_counted(name)) for name, amount in requests.items()))


@lru_cache(maxsize=1024)
def _most_counted(resource: str) -> float:
    for stack in STACKS:
        for patterns, most in ((stack.counted, inf), (stack.measured, 1)):
            if any(fnmatchcase(resource, pattern) for pattern in patterns):
                return most
    return 0
