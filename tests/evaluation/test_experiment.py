"""Experiments describe what the serving pipeline does, on data that the model never saw."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from polytaste.services import synthetic
from polytaste_models import Dataset, Item, ModelConfig, ModelError, Query, Runner, train
from polytaste_models.evaluation import experiment
from polytaste_models.evaluation.listing import BASE, Entrant, Setting, make_lists
from polytaste_models.evaluation.protocol import PAPER, Protocol

MMR = Setting("mmr", 0.75)


@pytest.fixture(scope="module")
def data():
    return synthetic.dataset(users=120, items=180)


def entrant(recommender, *settings, pool="fold-in"):
    return Entrant(
        recommender, ModelConfig(recommender=recommender, pool=pool, validation=False), [BASE, *settings]
    )


@pytest.mark.parametrize("setting", [BASE, MMR, Setting(), Setting("subprofile", 0.5, "s")], ids=str)
def test_the_judged_lists_are_the_served_lists(data, setting):
    trial = Protocol(users=15).trial(data)
    listed = make_lists(entrant("plsa", setting), trial, 10).lists[setting]
    served = train(trial.split.train, entrant("plsa", pool=setting.pool or "fold-in").config)
    query = Query(10, setting.algorithm, setting.lam)
    expected = [served.recommend(served.profile(data.user_ids[user]), query).items for user in trial.users]
    assert listed.tolist() == np.array(expected).tolist()


def test_the_paper_protocol_ranks_only_unseen_items_that_have_test_data(data):
    trial = PAPER._replace(users=20).trial(data, 3)
    tested, seen = set(trial.split.test.strength.indices), trial.split.train.preferences().strength
    assert len(trial.users) == 20
    assert len(trial.excluded) == len(data.items) - len(tested) > 0
    for user, items in zip(
        trial.users, make_lists(entrant("popular", MMR), trial, 500).lists[MMR], strict=True
    ):
        assert set(items[items >= 0]) == tested - set(seen.row(user)[0])


def test_hidden_items_are_not_relevant(data):
    hidden = replace(data, items=[item._replace(hidden=n < 90) for n, item in enumerate(data.items)])
    assert Protocol().trial(hidden).split.test.strength.indices.min() >= 90


def test_folds_are_averaged_and_each_user_is_tested_once(data):
    protocol, entrants = Protocol(folds=3), [entrant("ease", MMR), entrant("popular")]
    outcomes = experiment.run(data, entrants, protocol)
    alone = [experiment.run(data, entrants, protocol, folds=[n])["ease"].results[BASE] for n in range(3)]
    base, varied = outcomes["ease"].results[BASE], outcomes["ease"].results[MMR]
    assert base.means["ndcg"] == pytest.approx(np.mean([fold.means["ndcg"] for fold in alone]))
    assert len(base.per_user["ndcg"]) == outcomes["ease"].users == 120
    assert base.means["ndcg"] > outcomes["popular"].results[BASE].means["ndcg"]
    assert varied.means["ild"] > base.means["ild"]
    assert varied.p_value(base, "ild") < 0.001


def test_rmse_is_on_the_scale_of_the_ratings(data):
    doubled = replace(data, log=data.log._replace(value=data.log.value * 2), rating_scale=(2, 10))
    five, ten = (experiment.run(d, [entrant("mf"), entrant("popular")], Protocol()) for d in (data, doubled))
    assert 0.3 < five["mf"].rmse < 1.2 * data.log.value.std()
    assert ten["mf"].rmse == pytest.approx(2 * five["mf"].rmse)
    assert five["popular"].rmse is None


def test_a_remote_runner_gets_whole_folds_and_gives_the_same_figures(data):
    class Elsewhere(Runner):
        remote, tasks = True, 0

        def map(self, function, parts, *common):
            for part in parts:
                self.tasks += 1
                call, *arguments = pickle.loads(pickle.dumps((function, part, *common)))
                yield pickle.loads(pickle.dumps(call(*arguments)))

    runner, arguments = Elsewhere(), (data, [entrant("ease", MMR)], Protocol(folds=2))
    there, here = experiment.run(*arguments, runner=runner), experiment.run(*arguments)
    assert runner.tasks == 2
    assert there["ease"].results[MMR].means == pytest.approx(here["ease"].results[MMR].means)


def test_without_categories_diversity_is_judged_by_mined_tastes(data):
    bare = replace(data, items=[Item(item.item_id) for item in data.items])
    results = experiment.run(bare, [entrant("als", MMR)], Protocol())["als"].results
    assert results[BASE].means["alpha_ndcg"] > 0
    assert results[MMR].means["ild"] > results[BASE].means["ild"] > 0
    with pytest.raises(ModelError, match="no item has a category"):
        PAPER.trial(bare)


@pytest.mark.parametrize(
    ("users", "items", "protocol", "cause"),
    [
        ("", "", Protocol(), "no events"),
        ("uvwxy", "aaaaa", Protocol(), "no user has both"),
        ("uuuuu", "abcde", Protocol("temporal"), "needs timestamps"),
        ("uuuuu", "abcde", Protocol("temporal", folds=5), "one fold"),
    ],
)
def test_data_that_cannot_be_judged_is_refused(users, items, protocol, cause):
    with pytest.raises(ModelError, match=cause):
        experiment.run(Dataset.from_columns(users, items), [entrant("popular")], protocol)
