"""One trained version, kept up to date with the change log."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace

from polytaste.errors import Unavailable
from polytaste.services.serving.cursors import ItemHashes
from polytaste.services.serving.people import People
from polytaste.services.serving.popularity import Popularity
from polytaste.services.serving.profiles import Profiles
from polytaste.services.serving.tail import Tail
from polytaste.services.serving.trends import LiveTrends
from polytaste.store import lookup, replay
from polytaste.store.changes import Change, Diverged, Erased, StoredEvent
from polytaste.store.database import Database
from polytaste.store.trail import Trail
from polytaste.store.versions import Live, Version
from polytaste_models import Item, Pipeline, Profile

_RECORDS_PER_STEP = 50_000
"""A replay applies this much at once, which spreads the fixed cost of a write and bounds its memory."""
_NUMBERS_PER_RECORD = 32
"""So many numbers of a vector take as much memory as a record does."""


@dataclass(frozen=True, eq=False)
class View:
    """A model as of one state of the catalogue. A request reads one view from start to end."""

    name: str
    version: int
    pipeline: Pipeline
    hashes: ItemHashes
    deleted: frozenset[str]
    profiles: Profiles
    popularity: Popularity
    trends: LiveTrends | None
    people: People

    def profile(self, user_id: str) -> Profile:
        return self.profiles.get(self.pipeline, user_id)


class LiveModel:
    def __init__(self, database: Database, source: Version, pipeline: Pipeline) -> None:
        self.source = source
        self.trail = Trail(database, source.position)
        self.outdated = False
        """It holds writes that the store no longer does. It follows on until a fresh one takes its place."""
        self._database = database
        self._lock = threading.Lock()
        self._tail = Tail(pipeline.histories.user_ids)
        self._trained_defaults = pipeline.model.defaults
        self._deleted_since: set[str] = set()
        self._overrides: tuple[object, object] = None, None
        # The newest event taken from a change that has arrived only in part.
        self._resume_after = -1
        self._resume_mark: int | None = None
        hashes, deleted = ItemHashes(pipeline.catalogue.ids), frozenset(lookup.deleted_items(database))
        people = People(database, source.position, self._tail)
        self.view = View(
            source.model,
            source.number,
            pipeline,
            hashes,
            deleted,
            Profiles(self._tail, people.resolve),
            Popularity(pipeline, self._tail),
            self._trends(pipeline),
            people,
        )

    @property
    def position(self) -> int:
        return self.trail.end.position

    def set_defaults(self, live: Live) -> None:
        if (live.algorithm, live.lam) != self._overrides:
            with self._lock:
                # From the trained ones, so that taking an override back restores what training chose.
                model = replace(self.view.pipeline.model, defaults=self._trained_defaults)
                pipeline = replace(self.view.pipeline, model=model)
                self.view = replace(self.view, pipeline=pipeline.with_defaults(live.algorithm, live.lam))
                self._overrides = live.algorithm, live.lam

    def take(self, change: Change) -> None:
        """Apply a change that this process has just committed, after any that came before it."""
        with self._lock:
            if self.trail.leads_to(change):
                self.outdated |= change.kind == "events_removed"
                self._apply([change])
            elif not self.trail.includes(change):
                try:
                    self._follow()
                except Unavailable:
                    # An erasure or a hide cannot wait for the log, and a later replay can safely repeat it.
                    if not change.events:
                        self._apply([change._replace(last=False)])
                    raise

    def catch_up(self) -> None:
        """Raises `Diverged` if the log has lost even the version's own snapshot."""
        with self._lock:
            self._follow()

    def _follow(self) -> None:
        while True:
            try:
                return self._replay()
            except Diverged:
                self.outdated = True
                self.trail.retreat()

    def _replay(self) -> None:
        step: list[Change] = []
        size = 0
        # A replay leaves out removed events, so only an earlier one can have brought them in.
        has_events = len(self._tail.events) > 0
        for change in replay.since(self._database, *self.trail.end):
            self.outdated |= has_events and change.kind == "events_removed"
            step.append(change)
            size += 1 + len(change.events) + len(change.users)
            for item in change.items:
                size += 1 if item.vector is None else 1 + len(item.vector) // _NUMBERS_PER_RECORD
            if size >= _RECORDS_PER_STEP:
                self._apply(step)
                step, size = [], 0
        self._apply(step)

    def _apply(self, step: Sequence[Change]) -> None:
        if step and self._resume_mark not in (None, step[0].mark):
            self.outdated, self._resume_after, self._resume_mark = True, -1, None
        self._write_items(step)
        events: list[StoredEvent] = []
        for change in step:
            after = self._resume_after if change.mark == self._resume_mark else -1
            events += (each for each in change.events if each.id > after)
            if change.kind == "users":
                self.view.people.apply(change)
            elif change.subject and change.kind in ("user_erased", "user_merged", "item_deleted"):
                self._add_events(events)
                events = []
                self.view.people.apply(change)
                self._erase(change.kind, change.subject)
            elif change.subject and change.kind == "scale":
                low, high = map(float, change.subject.split(":"))
                self._reread_histories(self.view.pipeline.with_rating_scale((low, high)))
        self._add_events(events)
        for change in step:
            if change.last:
                self.trail.advance(change)
                self._resume_after, self._resume_mark = -1, None
            elif change.events:
                self._resume_after = max(self._resume_after, change.events[-1].id)
                self._resume_mark = change.mark

    def _add_events(self, stored: Sequence[StoredEvent]) -> None:
        if stored:
            pipeline, (_, user_ids, events) = self.view.pipeline, zip(*stored, strict=True)
            positions = pipeline.catalogue.ids.positions(event.item_id for event in events)
            self._tail.add(user_ids, pipeline.model.meaning.encode(events, positions))

    def _erase(self, kind: str, subject: str) -> None:
        if kind != "item_deleted":
            user = Erased.read(subject)
            (self._tail.erase_user if kind == "user_erased" else self._tail.retire_user)(*user)
            self.view.profiles.forget(user.digest)
        elif (position := self.view.pipeline.catalogue.ids.position(subject)) is not None:
            self._tail.erase_item(position)

    def _reread_histories(self, pipeline: Pipeline) -> None:
        """Serve a pipeline in which histories mean something else, and drop all that followed from them."""
        self.view = replace(
            self.view,
            pipeline=pipeline,
            profiles=Profiles(self._tail, self.view.people.resolve),
            popularity=Popularity(pipeline, self._tail),
            trends=self._trends(pipeline),
        )

    def _trends(self, pipeline: Pipeline) -> LiveTrends | None:
        return LiveTrends(pipeline, self._tail) if pipeline.model.trends else None

    def _write_items(self, step: Sequence[Change]) -> None:
        view = self.view
        records: dict[str, Item] = {}
        named: list[str] = []
        gone: dict[str, bool] = {}
        for change in step:
            if change.events:
                named += view.pipeline.catalogue.ids.unknown(each.event.item_id for each in change.events)
            for item in change.items:
                records[item.item_id], gone[item.item_id] = item, False
            if change.kind == "item_deleted" and change.subject:
                records[change.subject], gone[change.subject] = Item(change.subject, hidden=True), True
                self._deleted_since.add(change.subject)
        if not records and not named:
            return
        # The store's vectors all have one length, which the latest of them tells.
        vectors = [item.vector for change in step for item in change.items if item.vector is not None]
        pipeline = view.pipeline.with_vector_length(len(vectors[-1])) if vectors else view.pipeline
        pipeline = pipeline.with_items(records.values()).with_unwritten(named)
        flipped = {item_id for item_id, deleted in gone.items() if deleted != (item_id in view.deleted)}
        view.hashes.extend(pipeline.catalogue.ids)
        # The trained histories still hold a deleted item's events, which would come back with it.
        if revived := [each for each in gone if not gone[each] and each in self._deleted_since]:
            self._deleted_since.difference_update(revived)
            self._reread_histories(pipeline := pipeline.without_events_of(revived))
        self.view = replace(
            self.view, pipeline=pipeline, deleted=view.deleted ^ flipped if flipped else view.deleted
        )
