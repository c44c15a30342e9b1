"""Learning the sequence model on replays of the latest stretches of the events.

For each stretch the sources are fitted on what came before it, so that the ranker meets them as it will when
it serves. It is judged on users whom it has not learned from.
"""

from dataclasses import replace
from itertools import chain, pairwise
from math import inf
from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.rows import Doubles, Rows
from polytaste_models.arrays.runner import Runner
from polytaste_models.catalogue.text import Described
from polytaste_models.config import ModelConfig
from polytaste_models.data.dataset import Dataset
from polytaste_models.errors import ModelError
from polytaste_models.evaluation.replay import Replay
from polytaste_models.evaluation.splits import time_at
from polytaste_models.findings import Sequenced
from polytaste_models.pipeline import Pipeline
from polytaste_models.query import Query
from polytaste_models.ranking.inputs import EMPHASIS
from polytaste_models.ranking.network import NO_NETWORK, Network, Networks
from polytaste_models.rerankers import EVERYTHING
from polytaste_models.retrieval.candidates import CandidateLists, Candidates
from polytaste_models.sequence.steps import Recent
from polytaste_models.sequence.traits import Traits
from polytaste_models.training.fitting import Report, prepare
from polytaste_models.training.leanings import Offer, Offers, fit_leanings
from polytaste_models.training.network import Example, fit_network
from polytaste_models.training.search import untuned
from polytaste_models.training.sources import with_sequence
from polytaste_models.training.tradeoff import Sample
from polytaste_models.training.validation import FEWEST_USERS, Validation, beats

_STRETCHES = (0.9, 0.8, 0.7, 0.6)
"""Their starts, as shares of the events in time order. Earlier ones are used only while users are few."""
_ENOUGH_USERS = 2_000
_STEPS_PER_USER, _MOST_STEPS = 40, 20_000
_JUDGED_STEPS = 6_000
"""Of all stretches together. Each is re-ranked by every algorithm at several λ."""
_FEWEST_HITS = 50
"""With fewer steps whose candidates hold something that was taken, a network would only fit noise."""
_KEEPING_UP = 0.9
"""Of the blend's quality on new items. Knowing what people take again is worth the rest."""
_NO_NETWORKS = Networks(NO_NETWORK, NO_NETWORK)


class Learned(NamedTuple):
    networks: Networks
    samples: list[Sample]
    found: Sequenced


class _Stretch(NamedTuple):
    pipeline: Pipeline
    new: list[Example]
    own: list[Example]
    offers: list[tuple[Offer, Example]]
    """Those of `new` that have a hit, if the items have attributes."""
    validation: Validation
    judged: list[CandidateLists]
    rival: Doubles


def learn(dataset: Dataset, described: Described, config: ModelConfig, report: Report) -> Learned | None:
    """None if the steps are too few, or if their order says nothing: if it does not beat an untuned blend."""
    replays = _replays(dataset, config)
    if _users(replays) < FEWEST_USERS:
        return None
    stretches = []
    for done, stretch in enumerate(Runner().map(_stretch, replays, described, config, len(replays)), 1):
        stretches += [stretch] if stretch else []
        report(done / (len(replays) + 1))
    new = [each for stretch in stretches for each in stretch.new]
    own = [each for stretch in stretches for each in stretch.own]
    halves = [[each for each in new if each.user % 2 != half] for half in range(2)]
    if min(map(_hits, halves)) < _FEWEST_HITS / 2:
        return None
    wanted = [new, *halves, *([own] if _hits(own) >= _FEWEST_HITS else [])]
    whole, even, odd, *repeats = Runner().map(fit_network, wanted, config.seed, EMPHASIS)
    attributes = stretches[0].pipeline.catalogue.attributes
    offers = [_offers(stretch, (even, odd)) for stretch in stretches]
    leanings = fit_leanings(offers, attributes, dataset.log) if attributes else []
    samples = [
        _sample(stretch, (even, odd), Traits.of(leanings, attributes, *each[2:]) if leanings else None)
        for stretch, each in zip(stretches, offers, strict=True)
    ]
    quality = np.concatenate(
        [each.validation.quality(sample.lists()) for each, sample in zip(stretches, samples, strict=True)]
    )
    rivals = np.concatenate([stretch.rival for stretch in stretches])
    # Only this model learns what people take again, so where they do, it need just keep up on new items.
    better = not beats(_KEEPING_UP * rivals, quality, 2) if repeats else beats(quality, rivals, 1)
    if len(quality) < FEWEST_USERS or not better:
        return None
    found = Sequenced(
        steps=len(new),
        repeats=bool(repeats),
        gain=round(quality.mean() / max(rivals.mean(), 1e-4), 3),
        attributes=leanings,
    )
    return Learned(Networks(whole, repeats[0] if repeats else NO_NETWORK), samples, found)


def _replays(dataset: Dataset, config: ModelConfig) -> list[Replay]:
    bounds = sorted({time_at(dataset, share) for share in _STRETCHES} | {inf}, reverse=True)
    found: list[Replay] = []
    for stop, start in pairwise(bounds):
        left = _MOST_STEPS - sum(len(each.users) for each in found)
        if not left or _users(found) >= _ENOUGH_USERS:
            break
        replay = Replay.of(dataset, config.feedback, start, stop, "any")
        found += [replay.sample(_STEPS_PER_USER, config.seed, left)] if len(replay.users) else []
    return found


def _users(replays: list[Replay]) -> int:
    return len(set(chain.from_iterable(each.users.tolist() for each in replays)))


def _hits(examples: list[Example]) -> int:
    return sum(bool(each.shares.any()) for each in examples)


def _stretch(replay: Replay, described: Described, config: ModelConfig, stretches: int) -> _Stretch | None:
    """None if nothing was liked before it, or nothing new in it."""
    try:
        prepared = prepare(replay.train, described, config, timed=True)
    except ModelError:
        return None
    pipeline, of_new = with_sequence(prepared, replay.train, _NO_NETWORKS, Runner()), replay.only("new")
    supply, sequence, during = pipeline.supply, pipeline.model.sequence, replay.during()
    assert sequence is not None
    judged = np.flatnonzero(np.diff(of_new.during().indptr))
    if not len(judged):
        return None
    judged = np.sort(np.random.default_rng(config.seed).permutation(judged)[: _JUDGED_STEPS // stretches])
    taken = Rows(
        during.indptr, during.item, pipeline.model.meaning.weights(during.type), len(pipeline.catalogue)
    )
    new, own, offers, asked, to_judge = [], [], [], [], set(judged.tolist())
    for step, (profile, at, trends) in enumerate(replay.questions(pipeline)):
        assert at is not None and trends is not None
        history = supply.history(profile)
        scope = supply.scope(history, pipeline.catalogue.hidden.values, "include")
        lists = supply.retrieve(
            history, scope, config.retrieval.candidates, True, None, sequence.trending(trends)
        )
        if step in to_judge:
            asked.append(lists)
        if lists.likes.item(0):
            items, weights = taken.row(step)
            shares = (lists.items.indices[:, None] == items) @ (weights / weights.sum())
            of_all, of_own = sequence.inputs(lists, 0, trends, at)
            split, rest = len(of_all) - len(of_own), (float(weights.mean()), replay.users.item(step))
            new += [Example(of_all[:split], shares[:split], *rest)] if split else []
            own += [Example(of_own, shares[split:], *rest)] if len(of_own) else []
            if pipeline.catalogue.attributes and shares[:split].any():
                recent = Recent.of(history, pipeline.model.meaning)
                offers.append((Offer(rest[1], lists.items.indices[:split], shares[:split], recent), new[-1]))
    validation = Validation.replayed(of_new.take(judged), prepared)
    scorer = untuned(prepared.likes, config).fit(prepared.likes, prepared.context(Runner()))
    return _Stretch(
        pipeline, new, own, offers, validation, asked, validation.quality(validation.lists(scorer))
    )


def _offers(stretch: _Stretch, by_half: tuple[Network, Network]) -> Offers:
    model = stretch.pipeline.model
    assert model.sequence is not None and model.trends is not None
    chances = [by_half[each.user % 2].shares(each.inputs) for _, each in stretch.offers]
    return Offers(
        [each for each, _ in stretch.offers], chances, model.sequence.sources.likes, model.trends.time
    )


def _sample(stretch: _Stretch, by_half: tuple[Network, Network], traits: Traits | None) -> Sample:
    """The judged steps' new candidates, each ranked by the network that has not met its user."""
    pipeline, candidates = stretch.pipeline, list[Candidates]()
    model, hidden = pipeline.model, pipeline.catalogue.hidden.values
    assert model.sequence is not None
    supplies = [
        replace(pipeline, model=replace(model, sequence=replace(model.sequence, networks=each))).supply
        for each in (Networks(new, NO_NETWORK) for new in by_half)
    ]
    for (profile, at, trends), lists in zip(
        stretch.validation.questions(pipeline), stretch.judged, strict=True
    ):
        assert profile.user is not None
        met, supply = hidden.copy(), supplies[profile.user % 2]
        history = supply.history(profile)
        met[history.seen.indices] = met[history.likes.indices] = True
        if traits and (inputs := lists.inputs):
            traits.scale(inputs.factors, lists.items, inputs.own_indptr, Recent.of(history, model.meaning))
        query = Query(at=at, trends=trends)
        candidates.append(
            EVERYTHING.unpack(
                supply.ranked(lists, 0, query, met, model.config.retrieval.candidates),
                pipeline.catalogue.categories.of_items,
            )
        )
    return Sample.of(pipeline, candidates, stretch.validation.judge)
