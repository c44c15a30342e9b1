"""One trained version, kept up to date with the change log."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache, partial

from polytaste.errors import NotFound
from polytaste.services.serving.cursors import ItemHashes
from polytaste.services.serving.overlay import Overlay
from polytaste.services.serving.popularity import Popularity
from polytaste.store import lookup, replay
from polytaste.store.changes import Change, user_digest
from polytaste.store.database import Database
from polytaste.store.versions import Live, Version
from polytaste_models import Item, Pipeline, Profile, Query

CACHED_PROFILES = 2_048
# Changing the catalogue costs as much for one item as for thousands, so a replay gathers this much first.
_RECORDS_PER_STEP = 50_000


class View:
    """A model as of one state of the catalogue. A request reads one view from start to end."""

    def __init__(
        self, source: Version, pipeline: Pipeline, overlay: Overlay, hashes: ItemHashes, deleted: set[str]
    ) -> None:
        self.name = source.model
        self.version = source.number
        self.pipeline = pipeline
        self.hashes = hashes
        self.deleted = deleted
        self._overlay = overlay
        self._folded_in = lru_cache(CACHED_PROFILES)(partial(_fold_in, pipeline, overlay))

    def profile(self, user_id: str) -> Profile:
        stamp = self._overlay.stamp(user_digest(user_id))
        return self.pipeline.profile(user_id) if stamp is None else self._folded_in(user_id, stamp)

    def profiles(self, user_ids: Sequence[str]) -> list[Profile]:
        """`profile` for many users, with the candidates of the unchanged ones computed together."""
        single = [self.profile(user_id) for user_id in user_ids]
        unchanged = list({each.user for each in single if each.user is not None and not each.recent})
        together = dict(zip(unchanged, self.pipeline.profiles(unchanged), strict=True))
        return [each if each.user is None or each.recent else together[each.user] for each in single]

    def similar(self, item_id: str) -> Profile:
        if item_id not in self.pipeline.catalogue.index or item_id in self.deleted:
            raise NotFound(f"There is no item {item_id!r}.", field="item_id")
        return self.pipeline.similar(item_id)


def _fold_in(pipeline: Pipeline, overlay: Overlay, user_id: str, _stamp: int) -> Profile:
    digest = user_digest(user_id)
    trained = None if digest in overlay.erased else user_id
    return pipeline.profile(trained, overlay.events(digest, pipeline.catalogue.ids))


class LiveModel:
    def __init__(self, database: Database, source: Version, pipeline: Pipeline) -> None:
        self.source = source
        self.position = source.position
        self._database = database
        self._lock = threading.Lock()
        self._overlay = Overlay()
        self._popularity = Popularity(pipeline, self._overlay)
        self._trained = pipeline
        self._overrides: tuple[object, object] = None, None
        # The newest event taken from a change that has arrived only in part.
        self._resume_after = -1
        deleted = set(lookup.deleted_items(database))
        self.view = View(source, pipeline, self._overlay, ItemHashes(pipeline.catalogue.ids), deleted)

    def popular(self, view: View, window: int | None) -> Profile:
        """The most popular items of the last `window` seconds, or of all time. It may scan every event."""
        return self._popularity.profile(view.pipeline, window)

    def set_defaults(self, live: Live) -> None:
        if (live.algorithm, live.lam) != self._overrides:
            with self._lock:
                # From the trained pipeline, so that taking an override back restores what training chose.
                pipeline = replace(self._trained, catalogue=self.view.pipeline.catalogue)
                self._publish(pipeline.with_defaults(live.algorithm, live.lam), self.view.deleted)
                self._overrides = live.algorithm, live.lam

    def take(self, change: Change) -> None:
        """Apply a change that this process has just committed, after any that came before it."""
        with self._lock:
            if change.position == self.position + 1:
                self._apply([change])
            elif change.position > self.position:
                self._replay()

    def catch_up(self) -> None:
        with self._lock:
            self._replay()

    def _replay(self) -> None:
        step: list[Change] = []
        size = 0
        for change in replay.since(self._database, self.position):
            step.append(change)
            size += 1 + len(change.events) + len(change.items)
            if size >= _RECORDS_PER_STEP:
                self._apply(step)
                step, size = [], 0
        self._apply(step)

    def _apply(self, step: Sequence[Change]) -> None:
        self._update_catalogue(step)
        positions = self.view.pipeline.catalogue.index
        for change in step:
            if fresh := [each for each in change.events if each.id > self._resume_after]:
                self._overlay.add(fresh, positions)
                self._resume_after = fresh[-1].id
            elif change.kind == "user_erased" and change.subject:
                self._overlay.erase_user(change.subject)
            elif change.kind == "item_deleted" and change.subject:
                self._overlay.erase_item(positions[change.subject])
                # Profiles folded in since the catalogue changed may hold those events.
                self._publish(self.view.pipeline, self.view.deleted)
            if change.last:
                self.position, self._resume_after = change.position, -1

    def _update_catalogue(self, step: Iterable[Change]) -> None:
        pipeline = self.view.pipeline
        known = pipeline.catalogue.index
        records: dict[str, Item] = {}
        gone: dict[str, bool] = {}
        for change in step:
            for _, _, event in change.events:
                if event.item_id not in known:
                    records.setdefault(event.item_id, Item(event.item_id))
            for item in change.items:
                records[item.item_id], gone[item.item_id] = item, False
            if change.kind == "item_deleted" and change.subject:
                records[change.subject], gone[change.subject] = Item(change.subject, hidden=True), True
        if records:
            deleted = self.view.deleted.difference(gone).union(filter(gone.get, gone))
            self._publish(pipeline.with_items(records.values()), deleted)

    def _publish(self, pipeline: Pipeline, deleted: set[str]) -> None:
        hashes, item_ids = self.view.hashes, pipeline.catalogue.ids
        if len(hashes) < len(item_ids):
            hashes = ItemHashes(item_ids, hashes)
        # A pipeline builds its indexes on first use, which should be here and not on the event loop.
        labels = pipeline.catalogue.label_names[:1]
        pipeline.recommend(pipeline.profile(""), Query(algorithm="subprofile", categories=labels))
        self.view = View(self.source, pipeline, self._overlay, hashes, deleted)
