"""A whole training run: settle the method on held-out events, fit it on all of them, precompute."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.rows import Rows
from polytaste_models.arrays.runner import Runner
from polytaste_models.catalogue.text import Described, describe
from polytaste_models.config import ModelConfig, Search
from polytaste_models.data.dataset import Dataset
from polytaste_models.evaluation.splits import has_usable_times
from polytaste_models.findings import Choice, Findings, HeldOut, Measured, Searched
from polytaste_models.pipeline import Pipeline
from polytaste_models.ranking.features import Features
from polytaste_models.ranking.network import Networks
from polytaste_models.ranking.ranker import Ranker
from polytaste_models.recommenders.base import Method, Scorer
from polytaste_models.recommenders.blend import Blend
from polytaste_models.related.lists import fit_related
from polytaste_models.storage.files import check_finite
from polytaste_models.training import choosing, tradeoff
from polytaste_models.training.blending import blend
from polytaste_models.training.calibration import fit_ranker
from polytaste_models.training.fitting import Report, prepare, usual_defaults, with_scorer
from polytaste_models.training.precomputing import precompute
from polytaste_models.training.search import search, untuned
from polytaste_models.training.sequence import learn
from polytaste_models.training.sources import with_sequence
from polytaste_models.training.validation import Validation

Progress = Callable[[float, str], None]

_USERS_TO_SEARCH, _USERS_TO_REPORT = 6000, 1000
"""A search compares models that differ by a tenth of a percent; a report only has to be roughly right."""
_USERS_TO_CHOOSE, _MOST_DRAWS = 3000, 4
"""A few hundred users cannot tell a cost of 2% from one of 4%, so small data is split again."""


class _Run(NamedTuple):
    config: ModelConfig
    described: Described
    runner: Runner
    progress: Progress

    def stage(self, name: str, start: float, end: float) -> Report:
        self.progress(start, name)
        return lambda done: self.progress(start + done * (end - start), name)


def train(
    dataset: Dataset,
    config: ModelConfig | None = None,
    *,
    previous: Findings | None = None,
    runner: Runner | None = None,
    progress: Progress | None = None,
) -> Pipeline:
    """Fit a pipeline on all of `dataset`.

    `previous` is an earlier model's `findings`: `auto` keeps its recipe until the data has doubled or
    halved. `progress(fraction, stage)` may raise, to cancel.
    """
    config = config or ModelConfig()
    run = _Run(
        config,
        describe(dataset.items, dataset.vectors),
        runner or Runner(),
        progress or (lambda fraction, stage: None),
    )
    findings = _remembered(previous or Findings(), config, len(dataset.log.item))
    timed, learned = has_usable_times(dataset), None
    if config.validation and timed and config.tries_sequence:
        learned = learn(
            dataset, run.described, config, run.stage("learning from the order of events", 0, 0.5)
        )
    if learned:
        report = run.stage("measuring the trade-off", 0.5, 0.65)
        findings = _choose(learned.samples, Findings(sequence=learned.found), config, report)
    elif config.validation:
        # Where the order of events has said nothing, or is not to be heard, a random split tells more.
        in_order = timed and not config.tries_sequence and config.params.get("sequence", True)
        findings = _validate(dataset, findings, run, in_order)
    networks, learned = learned.networks if learned else None, None
    pipeline = _fit(dataset, findings, networks, run)
    check_finite(pipeline)
    if not config.retrieval.precompute_mb:
        return pipeline
    return precompute(pipeline, run.runner, run.stage("precomputing lists", 0.85, 1))


def _remembered(previous: Findings, config: ModelConfig, events: int) -> Findings:
    searched = previous.search
    if config.recommender != "auto" or not searched or searched.settings != config.params:
        return Findings()
    if Search.model_validate(config.params).search_again or not 0.5 < events / searched.events < 2:
        return Findings()
    return Findings(recipe=previous.recipe, search=searched)


def _method(config: ModelConfig, findings: Findings, likes: Rows) -> Method:
    if config.recommender != "auto":
        return config.method
    if findings.recipe:
        return Blend(recipe=findings.recipe)
    return untuned(likes, config)


def _fit(dataset: Dataset, findings: Findings, networks: Networks | None, run: _Run) -> Pipeline:
    run.stage("fitting on all events", 0.65, 0.8)
    prepared = prepare(dataset, run.described, run.config)
    if networks and findings.sequence:
        pipeline = with_sequence(prepared, dataset, networks, run.runner, findings.sequence.attributes)
    else:
        method = _method(run.config, findings, prepared.likes)
        scorer = method.fit(prepared.likes, prepared.context(run.runner))
        report = run.stage("fitting sub-profiles", 0.8, 0.85)
        pipeline = with_scorer(prepared.pipeline, scorer, method, prepared.likes, run.runner, report)
        if isinstance(method, Blend):
            findings = findings.model_copy(update={"recipe": method.recipe})
    ranker = Ranker(Features(*findings.calibration)) if findings.calibration else pipeline.model.ranker
    run.stage("fitting related items", 0.85, 0.85)
    related = fit_related(dataset, pipeline.model.meaning, pipeline.catalogue, run.config.seed)
    variety = pipeline.model.variety
    if findings.obscurity is not None:
        variety = variety._replace(obscurity=findings.obscurity)
    pipeline = replace(
        pipeline,
        model=replace(pipeline.model, ranker=ranker, variety=variety, findings=findings, related=related),
    )
    if findings.chosen:
        pipeline = pipeline.with_defaults(findings.chosen.algorithm, findings.chosen.lam)
    return pipeline.with_defaults(run.config.diversity.algorithm, run.config.diversity.lam)


def _validate(dataset: Dataset, findings: Findings, run: _Run, in_order: bool) -> Findings:
    """`findings` with what held-out events show, if there are enough of them."""
    config, auto = run.config, run.config.recommender == "auto"
    run.stage("holding out events", 0, 0.05)
    validation = Validation.of(
        dataset, run.described, config, _USERS_TO_SEARCH if auto else _USERS_TO_REPORT, in_order
    )
    if validation is None:
        return findings
    if auto and findings.recipe is None:
        findings, scorer = _search(validation, len(dataset.log.item), run)
    else:
        run.stage("fitting on the rest", 0.05, 0.5)
        scorer = None
    report = run.stage("measuring the trade-off", 0.5, 0.65)
    samples = [_sample(validation, findings, scorer, run, report)]
    draws = (
        min(_USERS_TO_CHOOSE // len(validation.judge.users), _MOST_DRAWS)
        if auto and not validation.replay
        else 1
    )
    again = (
        Validation.of(dataset, run.described, config, _USERS_TO_SEARCH, False, draw)
        for draw in range(1, draws)
    )
    samples += [_sample(each, findings, None, run, report) for each in again if each]
    return _choose(samples, findings, config, report)


def _choose(
    samples: list[tradeoff.Sample], findings: Findings, config: ModelConfig, report: Report
) -> Findings:
    """`findings` with the ranker's weights, the trade-off, and the default that follows from it."""
    ranker, judge = None if findings.sequence else fit_ranker(samples), samples[0].judge
    samples = choosing.with_obscurity(samples, ranker)
    variety = samples[0].variety
    points = tradeoff.sweep(samples, ranker, config, report)
    if config.chooses_defaults:
        served = choosing.best(points, config.diversity, variety.by_categories > 0)
    else:
        defaults = usual_defaults(config, 1.0)
        served = tradeoff.measure(samples, ranker, defaults.algorithm, defaults.usual_lam)
    held_out = HeldOut(
        split="random" if judge.split.owners is None else "replay",
        users=len(np.unique(np.concatenate([sample.judge.people for sample in samples]))),
        draws=len(samples),
        cut_off=judge.k,
    )
    return findings.model_copy(
        update={
            "validation": held_out,
            "calibration": list(ranker.weights) if ranker else None,
            "obscurity": variety.obscurity,
            "chosen": Choice(algorithm=served.algorithm, lam=served.lam),
            "scores": served.scores,
            "tradeoff": [Measured(algorithm=each.algorithm, lam=each.lam, **each.scores) for each in points],
        }
    )


def _search(validation: Validation, events: int, run: _Run) -> tuple[Findings, Scorer | None]:
    limits = Search.model_validate(run.config.params)
    seconds, report = limits.seconds or max(80, 20e-6 * events), run.stage("searching", 0.05, 0.45)
    trials, count = search(validation, seconds, limits.memory_mb * 1e6, run.runner, report)
    run.stage("blending", 0.45, 0.5)
    recipe, scorer = blend(trials, validation, limits.trend or 0.0)
    alone = {trial.member.recommender: round(trial.quality.mean().item(), 5) for trial in trials}
    searched = Searched(events=events, settings=run.config.params, trials=count, families=alone)
    return Findings(recipe=recipe, search=searched), scorer


def _sample(
    validation: Validation, findings: Findings, scorer: Scorer | None, run: _Run, report: Report
) -> tradeoff.Sample:
    """The judged users' candidates, from `scorer` if it is already fitted."""
    prepared = validation.prepared
    method = _method(run.config, findings, prepared.likes)
    scorer = scorer or method.fit(prepared.likes, prepared.context(run.runner))
    pipeline = with_scorer(prepared.pipeline, scorer, method, prepared.likes, run.runner, lambda _: report(0))
    check_finite(pipeline)
    return tradeoff.Sample.asked(pipeline, validation)
