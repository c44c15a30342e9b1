"""Held-out events, and how well a scorer or a pipeline finds them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from polytaste_models.arrays.rows import Doubles, Floats, Indices, Rows
from polytaste_models.arrays.runner import Runner, spans
from polytaste_models.arrays.top_k import top_k
from polytaste_models.config import ModelConfig
from polytaste_models.data.dataset import Dataset
from polytaste_models.data.feedback import History
from polytaste_models.errors import ModelError
from polytaste_models.evaluation.metrics import Judge
from polytaste_models.evaluation.relevance import judged_users
from polytaste_models.evaluation.splits import has_usable_times, latest_split, random_split
from polytaste_models.pipeline import Pipeline
from polytaste_models.recommenders.base import Scorer
from polytaste_models.retrieval.retriever import finished
from polytaste_models.training.fitting import prepare

SHARE = 0.2
FEWEST_USERS = 30
"""With fewer users to judge, a search would only fit noise."""
CUT_OFF = 20


@dataclass(frozen=True, eq=False)
class Validation:
    pipeline: Pipeline
    """Prepared on the training side, and not yet fitted."""
    likes: Rows
    judge: Judge
    split: str
    blocks: list[History]
    """The judged users' histories."""

    @staticmethod
    def of(dataset: Dataset, config: ModelConfig, users: int, draw: int = 0) -> "Validation | None":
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
            pipeline, likes = prepare(split.train, config)
        except ModelError:  # every like fell on the held-out side
            return None
        width = len(dataset.items)
        blocks = [
            pipeline.feedback.digest(pipeline.signals.take(judged[start:stop]), width)[0]
            for start, stop in spans(len(judged), width)
        ]
        judge = Judge(split, judged, pipeline.catalogue.aspects, CUT_OFF)
        return Validation(pipeline, likes, judge, kind, blocks)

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
        catalogue = self.pipeline.catalogue
        return top_k(finished(scorer, history, catalogue, catalogue.hidden)[0], k)


def padded(rows: Rows, k: int) -> Indices:
    lists = np.full((rows.count, k), -1, np.int32)
    lists[np.arange(k) < rows.lengths[:, None]] = rows.indices
    return lists


def beats(challenger: Doubles, holder: Doubles, errors: float) -> bool:
    """Whether the per-user mean is higher by more than this many standard errors of the difference."""
    gains = challenger - holder
    return bool(gains.mean() > errors * gains.std() / np.sqrt(len(gains)))
