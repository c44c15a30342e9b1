"""From histories to slates: score, leave out what may not be shown, and ask each sub-profile."""

from dataclasses import dataclass

import numpy as np

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Floats, Indices, Mask, Offsets, Rows, product
from polytaste_models.arrays.runner import Runner, spans
from polytaste_models.arrays.top_k import top_k
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.data.feedback import History
from polytaste_models.recommenders.base import Scorer
from polytaste_models.retrieval.candidates import Slates, assemble
from polytaste_models.retrieval.pools import Asking, Pool
from polytaste_models.retrieval.subprofiles import split, tastes_of

PROXY_TRUST = 0.6
"""An item without likes gets this share of its proxies' score: looks are weaker evidence than likes."""
_UNSCORED = np.float32(-1e30)


@dataclass(frozen=True, eq=False)
class Retriever:
    scorer: Scorer
    pool: Pool
    usual_tastes: Rows
    """One row: p(c) over everybody's likes, for those who have no history."""
    most_tastes: int
    taste_depth: int

    def slates(
        self,
        history: History,
        catalogue: Catalogue,
        blocked: Mask,
        depth: int,
        with_lists: bool = True,
        allow_seen: bool = False,
        popularity: Floats | None = None,
    ) -> Slates:
        """`popularity` replaces the trained one for histories that say nothing."""
        likes = history.likes
        scores, counts = finished(self.scorer, history, catalogue, blocked, allow_seen, popularity)
        tastes = tastes_of(likes, catalogue.aspects, self.most_tastes)
        if np.count_nonzero(counts) < len(counts):
            tastes = Rows.stack([tastes, self.usual_tastes]).take(
                np.where(counts, np.arange(len(counts)), len(counts))
            )
        if with_lists:
            lists = self._lists(history, catalogue, tastes, scores, counts)
        else:
            lists = Rows(
                np.zeros(len(tastes.indices) + 1, np.int64), tastes.indices[:0], tastes.values[:0], 0
            )
        return assemble(scores, top_k(scores, depth), counts, tastes, lists)

    def _lists(
        self, history: History, catalogue: Catalogue, tastes: Rows, scores: Floats, counts: Indices
    ) -> Rows:
        subprofiles = catalogue.known(split(history.likes, catalogue.aspects, tastes))
        asking = Asking(tastes, subprofiles, scores, catalogue.members, self.taste_depth)
        personal = np.count_nonzero(counts)
        if not personal:
            return asking.best_by_base()
        lists = self.pool.lists(asking, self.scorer)
        if len(history.fatigue.indices):
            factors = history.fatigue.to_scipy().toarray()[tastes.owners[lists.owners], lists.indices]
            lists = lists.with_values(lists.values * np.where(factors > 0, factors, 1))
        if personal < len(counts):
            rows = np.arange(lists.count)
            lists = Rows.stack([lists, asking.best_by_base()]).take(
                rows + lists.count * (counts[tastes.owners] == 0)
            )
        return lists


def top_unseen(scorer: Scorer, rows: Rows, k: int) -> Rows:
    """Each history's k best other items by the scorer alone, on all cores: for use without a pipeline."""
    return Rows.stack(list(Runner().map(_top_unseen, spans(rows.count, rows.width), scorer, rows, k)))


def _top_unseen(span: tuple[int, int], scorer: Scorer, rows: Rows, k: int) -> Rows:
    block = rows.block(*span)
    scores = scorer.score(block)
    scores[block.owners, block.indices] = -np.inf
    return top_k(scores, k)


def finished(
    scorer: Scorer,
    history: History,
    catalogue: Catalogue,
    blocked: Mask,
    allow_seen: bool = False,
    popularity: Floats | None = None,
) -> tuple[Floats, Indices]:
    """Scores for the whole live catalogue, and each user's count of usable likes.

    Popularity breaks ties, and stands in where a history gives no positive score. Items without likes
    borrow from their proxies or, in a wholly new category, from the user's interest in it; failing both
    they come last. What may not be shown gets minus infinity.
    """
    likes = history.likes
    if len(likes.indices):
        raw = scorer.score(catalogue.known(likes))
    else:
        raw = np.zeros((likes.count, len(catalogue.popularity)), np.float32)
    usual = catalogue.popularity if popularity is None else popularity
    affinity = raw[:0]
    if catalogue.strange(likes):
        affinity = product(tastes_of(likes, catalogue.aspects, catalogue.aspects.width), catalogue.members)
    cold, proxies, knows_cold = catalogue.cold, catalogue.proxies, scorer.knows_cold_items
    return _finish(raw, history, usual, cold, proxies, affinity, blocked, knows_cold, allow_seen)


@kernel
def _finish(
    raw: Floats,
    history: History,
    popularity: Floats,
    cold: Offsets,
    proxies: Rows,
    affinity: Floats,
    blocked: Mask,
    knows_cold: bool,
    allow_seen: bool,
) -> tuple[Floats, Indices]:
    users, trained = raw.shape
    scores = raw if trained == len(blocked) else np.empty((users, len(blocked)), np.float32)
    counts, bits = np.empty(users, np.int32), raw.view(np.int32)
    never, peak = np.float32(-np.inf), np.empty(1, np.int32)
    for user in range(users):
        row = scores[user]
        top = np.int32(0)
        for item in range(trained):  # positive floats order as their bits do, and integers vectorise
            top = max(top, bits[user, item])
        peak[0] = top
        best = peak.view(np.float32)[0]
        for item in cold[: len(cold) if len(affinity) and not top else 0]:
            best = max(best, affinity[user, item])
        counts[user] = history.likes.indptr[user + 1] - history.likes.indptr[user] if best > 0 else 0
        if counts[user]:
            nudge = np.float32(1e-6) * best
            for item in range(trained):
                row[item] = raw[user, item] + nudge * popularity[item]
            for item in cold:
                borrowed = np.float32(0)
                for entry in range(proxies.indptr[item], proxies.indptr[item + 1]):
                    borrowed += proxies.values[entry] * max(row[proxies.indices[entry]], np.float32(0))
                borrowed *= np.float32(1 if knows_cold else PROXY_TRUST)
                own = row[item] if knows_cold and item < trained else borrowed
                if len(affinity) and proxies.indptr[item] == proxies.indptr[item + 1]:
                    own = max(own, np.float32(PROXY_TRUST) * best * affinity[user, item])
                row[item] = own if own > 0 else _UNSCORED
        else:
            for item in range(len(row)):
                row[item] = popularity[item] if item < len(popularity) else 0
        for entry in range(history.fatigue.indptr[user], history.fatigue.indptr[user + 1]):
            item = history.fatigue.indices[entry]
            row[item] = min(row[item], row[item] * history.fatigue.values[entry])
        for item in range(len(row)):
            row[item] = never if blocked[item] else row[item]
        for entry in range(history.seen.indptr[user], history.seen.indptr[user + 1]):
            if not allow_seen or history.seen.values[entry] < 0:
                row[history.seen.indices[entry]] = never
    return scores, counts
