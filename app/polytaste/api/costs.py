"""Which lane a read belongs in, told from the request alone. The times are for MovieLens 1M."""

from collections.abc import Sequence

from polytaste.api.lanes import BRIEF, BULK, HEAVY, Lane
from polytaste.api.schemas.requests import ListOptions

LONG_HISTORY = 2_000
"""From this many events, a list can take milliseconds, against a tenth of one to hand it to a thread."""
LONG_VISIT = 500
"""A visitor's events are read anew for every list, which for so many takes a millisecond."""
QUICK_CURSOR = 2_000
"""The length of a cursor some 400 items deep. Leaving out so many takes a third of a millisecond."""
QUICK_N = 50
"""Up to here a list is made from kept candidates, and the slowest re-ranker takes 0.15 ms."""
QUICK_RULES = 500
"""Characters of a filter or a boost, which take a millisecond or two to parse."""
QUICK_PAGE = 100
"""The items of a page's shelves together."""
QUICK_BODY_BYTES = 16 * 2**10
"""Some 200 events, which take half a millisecond to check."""

_BRIEF_N = 100
"""Re-ranking grows with up to the cube of n: 1.5 ms here, and 12 ms at 500."""
_BRIEF_USERS = 20
"""A user's candidates take up to a third of a millisecond."""
_BRIEF_CANDIDATES = 500
"""A caller's candidate takes some 10 µs to look up and weigh."""
_BRIEF_BODY_BYTES = 128 * 2**10
_HEAVY_FACTOR = 10
"""The heavy lane takes this many times as much as the brief one."""


def of_list(n: int) -> Lane:
    return BRIEF if n <= _BRIEF_N else HEAVY


def of_options(options: ListOptions) -> Lane | None:
    """Where a list with these parameters is made. None is the event loop."""
    slow = options.explain or options.n > QUICK_N or len(options.__dict__.get("cursor") or "") > QUICK_CURSOR
    return of_list(options.n) if slow else None


def of_page(shelves: Sequence[tuple[ListOptions, int]]) -> Lane | None:
    """Each comes with the number of lists that it stands for."""
    items = sum(options.n * count for options, count in shelves)
    slow = items > QUICK_PAGE or any(of_options(options) for options, _ in shelves)
    return _by_size(items / _BRIEF_N / 2) if slow else None


def of_batch(users: int, n: int, one_by_one: bool) -> Lane:
    alone = one_by_one or n > QUICK_N
    return _by_size(users * max(1, n / _BRIEF_N) if alone else users / _BRIEF_USERS)


def of_rerank(candidates: int, numbers: int, n: int) -> Lane:
    """`numbers` is the length of a vector, and so of the sum behind each distance."""
    distances = candidates * n * max(1, numbers / _BRIEF_N)
    return _by_size(max(candidates / _BRIEF_CANDIDATES, distances / (_BRIEF_CANDIDATES * _BRIEF_N)))


def of_body(size: int) -> Lane:
    return _by_size(size / _BRIEF_BODY_BYTES)


def _by_size(briefs: float) -> Lane:
    """The lane for so many times the most that counts as brief."""
    return BRIEF if briefs <= 1 else HEAVY if briefs <= _HEAVY_FACTOR else BULK
