"""Held-out events, and how well a scorer or a pipeline finds them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf

import numpy as np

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
from polytaste_models.evaluation.replay import Question, Replay
from polytaste_models.evaluation.splits import Split, for_unseen_items, random_split, time_at
from polytaste_models.pipeline import Pipeline
from polytaste_models.query import Profile
from polytaste_models.recommenders.base import Scorer
from polytaste_models.training.fitting import Prepared, prepare

SHARE = 0.2
FEWEST_USERS = 30
"""With fewer users to judge, a search would only fit noise."""
CUT_OFF, REPLAY_CUT_OFF = 20, 10
"""The paper's, and that of the work on what comes next."""
_STEPS_PER_USER = 10


@dataclass(frozen=True, eq=False)
class Validation:
    prepared: Prepared
    """From the training side."""
    judge: Judge
    blocks: list[History]
    """The judged users' histories."""
    replay: Replay | None = None

    @staticmethod
    def of(
        dataset: Dataset, described: Described, config: ModelConfig, users: int, in_order: bool, draw: int = 0
    ) -> "Validation | None":
        """A replay of the latest events if they are to be taken `in_order` and enough users have steps there.

        Otherwise random ones are held out, and each `draw` has others.
        """
        config, replay = for_unseen_items(config), None
        if in_order:
            replay = Replay.of(dataset, config.feedback, time_at(dataset, 1 - SHARE), inf)
            replay = replay.sample(_STEPS_PER_USER, config.seed, users)
        try:
            if replay and len(np.unique(replay.users)) >= FEWEST_USERS:
                return Validation.replayed(replay, prepare(replay.train, described, config))
            split = random_split(dataset, SHARE, config.seed + draw)
            judged = judged_users(split, users, config.seed)
            if len(judged) < FEWEST_USERS:
                return None
            return Validation._of(split, judged, prepare(split.train, described, config), None)
        except ModelError:  # every like fell on the held-out side
            return None

    @staticmethod
    def replayed(replay: Replay, prepared: Prepared) -> "Validation":
        return Validation._of(replay.split(), np.arange(len(replay.users), dtype=np.int32), prepared, replay)

    @staticmethod
    def _of(split: Split, judged: Indices, prepared: Prepared, replay: Replay | None) -> "Validation":
        catalogue, meaning = prepared.pipeline.catalogue, prepared.pipeline.model.meaning
        logs = (
            split.train.log.take(judged[start:stop]) for start, stop in spans(len(judged), len(catalogue))
        )
        judge = Judge(
            split, judged, catalogue.categories.of_items.to_rows(), REPLAY_CUT_OFF if replay else CUT_OFF
        )
        return Validation(prepared, judge, [meaning.history(log, len(catalogue)) for log in logs], replay)

    def questions(self, pipeline: Pipeline) -> Iterator[Question]:
        if self.replay:
            return self.replay.questions(pipeline)
        profiles = [Profile(user) for user in self.judge.users.tolist()]
        pipeline.prefetch(profiles)
        return map(Question, profiles)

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
        scores = (
            replace(supply.model.retriever, scorer=scorer)
            .score(history.likes, supply.catalogue, scope)
            .values
        )
        scope.strike(scores)
        scores[history.likes.owners, history.likes.indices] = -np.inf
        return top_k(scores, k)


def padded(rows: Rows, k: int) -> Indices:
    lists = np.full((rows.count, k), -1, np.int32)
    lists[np.arange(k) < rows.lengths[:, None]] = rows.indices
    return lists


def beats(challenger: Doubles, holder: Doubles, errors: float) -> bool:
    """Whether the per-user mean is higher by more than this many standard errors of the difference."""
    gains = challenger - holder
    return bool(gains.mean() > errors * gains.std() / np.sqrt(len(gains)))
