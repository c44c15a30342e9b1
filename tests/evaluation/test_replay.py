"""A replay against a literal walk through the events."""

from collections import Counter
from math import inf, log2

import numpy as np
import pytest

from polytaste_models import Dataset, Feedback, Item, ModelConfig, ModelError, Rows
from polytaste_models.evaluation import experiment
from polytaste_models.evaluation.listing import BASE, Entrant
from polytaste_models.evaluation.metrics import Judge
from polytaste_models.evaluation.protocol import Protocol
from polytaste_models.evaluation.replay import Replay
from tests.models.planted import chains, groceries, planted, quick

START, DAY = 6, 86_400


@pytest.fixture(params=range(3))
def events(request):
    random = np.random.default_rng(request.param)
    columns = (
        np.arange(300) % 15,
        random.integers(30, size=300),
        random.integers(1, 6, 300),
        random.integers(1, 10, 300) * DAY,
    )
    return list(zip(*(column.tolist() for column in columns), strict=True))


def dataset(events):
    user, item, value, time = zip(*events, strict=True)
    return Dataset.from_columns(user, item, value, timestamp=time, items=[Item(str(n)) for n in range(30)])


@pytest.mark.parametrize("wanted", ["new", "repeats"])
def test_each_step_asks_for_its_likes_with_all_that_came_before(events, wanted):
    expected = {}
    for user, item, value, time in events:
        earlier = [(i, v) for u, i, v, t in events if u == user and t < time]
        fits = item not in dict(earlier) if wanted == "new" else any(i == item and v >= 3 for i, v in earlier)
        if time >= START * DAY and earlier and value >= 3 and fits:
            expected.setdefault((user, time), (Counter(i for i, _ in earlier), set()))[1].add(item)
    replay = Replay.of(dataset(events), Feedback(), START * DAY, inf, wanted)
    pipeline, test, found = quick(replay.train, "popular"), replay.split().test.strength, {}
    for step, (profile, at, trends) in enumerate(replay.questions(pipeline)):
        found[profile.user, at] = (
            Counter(pipeline.supply.history(profile).events.item.tolist()),
            set(test.row(step)[0].tolist()),
        )
        likes = {(u, i, t) for u, i, v, t in events if t < at and v >= 3}
        assert trends.time < at
        assert trends.counts[:, -1].sum() == pytest.approx(
            sum(0.5 ** ((trends.time - t) / DAY / 30) for *_, t in likes), rel=1e-4
        )
    assert found == expected and replay.train.log.time.max() < START * DAY


def test_a_sample_keeps_time_order_and_its_limits(events):
    replay = Replay.of(dataset(events), Feedback(), 2 * DAY, inf).sample(2, 0, users=6)
    assert list(Counter(replay.users.tolist()).values()) == [2] * 6 and (np.diff(replay.times) >= 0).all()


def test_a_user_scores_the_mean_of_their_steps(events):
    trial = Protocol("replay", test_share=0.4).trial(dataset(events))
    lists, by_user = np.tile(np.arange(10, dtype=np.int32), (len(trial.users), 1)), {}
    for step in trial.users:
        relevant = trial.split.test.strength.row(step)[0]
        ndcg = sum(1 / log2(item + 2) for item in relevant if item < 10) / sum(
            1 / log2(n + 2) for n in range(len(relevant))
        )
        by_user.setdefault(trial.replay.users[step], []).append(ndcg)
    found = Judge(trial.split, trial.users, Rows.empty(30, 0), 10).per_user(lists, ["ndcg"])["ndcg"]
    np.testing.assert_allclose(found, [np.mean(by_user[user]) for user in sorted(by_user)])


def test_a_replay_is_the_default_where_there_are_times():
    def settled(data, **rules):
        protocol = Protocol(**rules).settled(data, None, None, None)
        return protocol.split, protocol.test_share, protocol.k

    assert settled(chains()) == ("replay", 0.1, 10)
    assert settled(planted()) == settled(chains(), folds=3) == ("random", 0.2, 20)
    with pytest.raises(ModelError, match="a replay needs timestamps"):
        Protocol("replay").trial(planted())
    with pytest.raises(ModelError, match="no user repeats an item"):
        Protocol("buy-again").trial(chains())


def test_buy_again_is_judged_on_the_repeats():
    entrant = Entrant("popular", ModelConfig(recommender="popular", validation=False), [BASE])
    outcome = experiment.run(groceries(), [entrant], Protocol("buy-again", test_share=0.1, k=1))["popular"]
    assert outcome.results[BASE].means["precision"] == 1
