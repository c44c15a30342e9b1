"""Held-out events, and how well a scorer or a pipeline finds them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from polytaste_models.arrays.dense import strike
from polytaste_models.arrays.rows import Doubles, Floats, Indices, Rows
from polytaste_models.arrays.runner import Runner, spans
from polytaste_models.arrays.top_k import top_k
from polytaste_models.catalogue.text import Described
from polytaste_models.config import ModelConfig
from polytaste_models.data.dataset import Dataset
from polytaste_models.data.meaning import History
from polytaste_models.errors import ModelError
from polytaste_models.evaluation.metrics import Judge
from polytaste_models.evaluation.relevance import judged_users
from polytaste_models.evaluation.splits import for_unseen_items, has_usable_times, latest_split, random_split
from polytaste_models.recommenders.base import Scorer
from polytaste_models.training.fitting import Prepared, prepare

SHARE = 0.2
FEWEST_USERS = 30
"""With fewer users to judge, a search would only fit noise."""
CUT_OFF = 20


@dataclass(frozen=True, eq=False)
class Validation:
    prepared: Prepared
    """From the training side."""
    judge: Judge
    split: str
    blocks: list[History]
    """The judged users' histories."""

    @staticmethod
    def of(
        dataset: Dataset, described: Described, config: ModelConfig, users: int, draw: int = 0
    ) -> "Validation | None":
        """Holds out the latest events of half the users, where times allow, and random ones of the rest.

        The latest alone are mostly the tail of one last visit: tuning on them favours look-alikes of that
        visit over the user's lasting tastes. With time decay, which asks for just that, all are the latest.
        """
        kind = "random"
        if has_usable_times(dataset):
            kind = "latest" if config.feedback.half_life_days else "latest and random"
        if kind == "latest and random":
            log = dataset.log
            timeless = (np.arange(len(dataset.user_ids)) % 2 != draw % 2).repeat(np.diff(log.indptr))
            dataset = replace(dataset, log=log._replace(time=np.where(timeless, np.nan, log.time)))
        split = (random_split if kind == "random" else latest_split)(dataset, SHARE, config.seed + draw)
        judged = judged_users(split, users, config.seed)
        if len(judged) < FEWEST_USERS:
            return None
        try:
            prepared = prepare(split.train, described, for_unseen_items(config))
        except ModelError:  # every like fell on the held-out side
            return None
        supply = prepared.pipeline.supply
        blocks = [
            supply.trained_history(judged[start:stop])
            for start, stop in spans(len(judged), len(dataset.items))
        ]
        judge = Judge(split, judged, supply.catalogue.categories.of_items.to_rows(), CUT_OFF)
        return Validation(prepared, judge, kind, blocks)

    def lists(self, scorer: Scorer, k: int = CUT_OFF) -> Indices:
        """[users, k]: the undiversified lists, padded with -1."""
        return padded(Rows.stack(list(Runner().map(self._best, self.blocks, scorer, k))), k)

    def scores(self, scorer: Scorer) -> Iterator[Floats]:
        """[users of a block, items], for each block."""
        return Runner().map(scorer.score, [block.likes for block in self.blocks])

    def quality(self, lists: Indices) -> Doubles:
        """Per user, what a base model is chosen by.

        nDCG counts double, because re-ranking can afterwards buy about two points of α-nDCG with one of it.
        """
        values = self.judge.per_user(lists, ("ndcg", "alpha_ndcg"))
        return (2 * values["ndcg"] + values["alpha_ndcg"]) / 3

    def _best(self, history: History, scorer: Scorer, k: int) -> Rows:
        supply = self.prepared.pipeline.supply
        scope = supply.scope(history, supply.catalogue.hidden.values)
        scores = replace(supply.model.retriever, scorer=scorer).score(history, supply.catalogue, scope).values
        strike(scores, scope.blocked, scope.barred)
        return top_k(scores, k)


def padded(rows: Rows, k: int) -> Indices:
    lists = np.full((rows.count, k), -1, np.int32)
    lists[np.arange(k) < rows.lengths[:, None]] = rows.indices
    return lists


def beats(challenger: Doubles, holder: Doubles, errors: float) -> bool:
    """Whether the per-user mean is higher by more than this many standard errors of the difference."""
    gains = challenger - holder
    return bool(gains.mean() > errors * gains.std() / np.sqrt(len(gains)))
