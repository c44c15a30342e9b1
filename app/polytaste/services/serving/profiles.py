"""The profiles of users whose history has changed since training: one each, for those who were read last."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from polytaste.services.serving.tail import Tail
from polytaste.store.changes import user_digest
from polytaste_models import Pipeline, Profile

CACHED_PROFILES = 2_048
"""More than are active at once on one worker, at about 15 KB for an ordinary one."""


class _Entry(NamedTuple):
    stamp: tuple[int, int]
    items: int
    """The size of the catalogue at the time. A request that began earlier may have a smaller one."""
    profile: Profile


@dataclass(slots=True)
class _Slot:
    entry: _Entry | None = None


class Profiles:
    def __init__(self, tail: Tail, resolve: Callable[[str], str] = str) -> None:
        """`resolve` gives the user whom an id stands for."""
        self._tail, self._resolve = tail, resolve
        self._slot = lru_cache(CACHED_PROFILES)(lambda digest: _Slot())

    def get(self, pipeline: Pipeline, user_id: str) -> Profile:
        user_id = self._resolve(user_id)
        return self._get(pipeline, user_id, user_digest(user_id))

    def if_short(self, pipeline: Pipeline, user_id: str, events: int) -> Profile | None:
        """The profile if it has fewer than so many events. A longer one is not even put together."""
        user_id = self._resolve(user_id)
        digest = user_digest(user_id)
        events -= self._tail.length(digest)
        if events <= 0:
            return None
        profile = self._get(pipeline, user_id, digest)
        return profile if profile.user is None or pipeline.histories.length(profile.user) < events else None

    def _get(self, pipeline: Pipeline, user_id: str, digest: str) -> Profile:
        stamp = self._tail.stamp(digest)
        if stamp is None:
            return pipeline.profile(user_id)
        items = len(pipeline.catalogue)
        slot = self._slot(digest)
        if (entry := slot.entry) and entry.stamp == stamp and entry.items <= items:
            return entry.profile
        if entry and entry.stamp != stamp:
            # Let go of it first, so that a long history is not held twice.
            entry = slot.entry = None
        profile = pipeline.profile(None if digest in self._tail.erased_users else user_id)
        events = self._tail.of_user(digest)
        listed = events["item"] < items
        known = events if np.count_nonzero(listed) == len(events) else events.compress(listed)
        profile.recent = known if len(known) else None
        if len(known) == len(events):
            slot.entry = _Entry(stamp, items, profile)
        return profile

    def forget(self, digest: str) -> None:
        self._slot(digest).entry = None
