"""A whole training run: settle the method on held-out events, fit it on all of them, precompute."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from polytaste_models.arrays.rows import Rows
from polytaste_models.arrays.runner import Runner
from polytaste_models.config import ModelConfig, Search
from polytaste_models.data.dataset import Dataset
from polytaste_models.pipeline import Pipeline
from polytaste_models.recommenders.base import Method, Scorer
from polytaste_models.recommenders.blend import Blend, Member
from polytaste_models.storage.files import check_finite
from polytaste_models.training import tradeoff
from polytaste_models.training.blending import blend
from polytaste_models.training.calibration import calibrate
from polytaste_models.training.fitting import Report, context_of, precompute, prepare, with_scorer
from polytaste_models.training.search import families, search
from polytaste_models.training.validation import Validation

Progress = Callable[[float, str], None]
Findings = dict[str, Any]

_USERS_TO_SEARCH, _USERS_TO_REPORT = 6000, 1000
_USERS_TO_CHOOSE, _MOST_DRAWS = 3000, 4


class _Run(NamedTuple):
    config: ModelConfig
    runner: Runner
    progress: Progress

    def stage(self, name: str, start: float, end: float) -> Report:
        self.progress(start, name)
        return lambda done: self.progress(start + done * (end - start), name)


def train(
    dataset: Dataset,
    config: ModelConfig | None = None,
    *,
    previous: Mapping[str, Any] | None = None,
    runner: Runner | None = None,
    progress: Progress | None = None,
) -> Pipeline:
    """Fit a pipeline on all of `dataset`.

    `previous` is an earlier version's `findings`: `auto` keeps its recipe until the data has doubled or
    halved. `progress(fraction, stage)` may raise, to cancel.
    """
    run = _Run(config or ModelConfig(), runner or Runner(), progress or (lambda fraction, stage: None))
    findings = _remembered(previous or {}, run.config, len(dataset.log.item))
    if run.config.validation:
        findings = _validate(dataset, findings, run)
    run.stage("fitting on all events", 0.65, 0.8)
    pipeline, likes = prepare(dataset, run.config)
    method = _method(run.config, findings, likes)
    scorer = method.fit(likes, context_of(pipeline, run.runner))
    pipeline = with_scorer(
        pipeline, scorer, method, likes, run.runner, run.stage("fitting sub-profiles", 0.8, 0.85)
    )
    if isinstance(method, Blend):
        findings["recipe"] = method.model_dump()
    if "calibration" in findings:
        pipeline = replace(pipeline, calibration=np.array(findings["calibration"]))
    if "chosen" in findings:
        pipeline = pipeline.with_defaults(findings["chosen"]["algorithm"], findings["chosen"]["lambda"])
    pipeline = replace(pipeline.with_defaults(run.config.algorithm, run.config.lam), findings=findings)
    check_finite(pipeline)
    if not run.config.precompute_mb:
        return pipeline
    return precompute(pipeline, run.runner, run.stage("precomputing lists", 0.85, 1))


def _remembered(previous: Mapping[str, Any], config: ModelConfig, events: int) -> Findings:
    searched = previous.get("search")
    if config.recommender != "auto" or not searched or searched["settings"] != config.params:
        return {}
    if Search.model_validate(config.params).search_again or not 0.5 < events / searched["events"] < 2:
        return {}
    return {"recipe": previous["recipe"], "search": searched}


def _method(config: ModelConfig, findings: Findings, likes: Rows) -> Method:
    if config.recommender != "auto":
        return config.method
    if "recipe" in findings:
        return Blend.model_validate(findings["recipe"])
    first = families(likes, Search.model_validate(config.params).memory_mb * 1e6)[0]
    return Blend(members=[Member(recommender=first.recommender, params=first.finish(first.start))])


def _validate(dataset: Dataset, findings: Findings, run: _Run) -> Findings:
    """`findings` with what held-out events show, if there are enough of them."""
    config, auto = run.config, run.config.recommender == "auto"
    run.stage("holding out events", 0, 0.05)
    validation = Validation.of(dataset, config, _USERS_TO_SEARCH if auto else _USERS_TO_REPORT)
    if validation is None:
        return findings
    if auto and "recipe" not in findings:
        findings, scorer = _search(validation, len(dataset.log.item), run)
    else:
        run.stage("fitting on the rest", 0.05, 0.5)
        scorer = None
    report = run.stage("measuring the trade-off", 0.5, 0.65)
    samples = [_sample(validation, findings, scorer, run, report)]
    # A few hundred users cannot tell a cost of 2% from one of 4%, so small data is split again.
    draws = min(_USERS_TO_CHOOSE // len(validation.judge.users), _MOST_DRAWS) if auto else 1
    again = (Validation.of(dataset, config, _USERS_TO_SEARCH, draw) for draw in range(1, draws))
    samples += [_sample(each, findings, None, run, report) for each in again if each]
    calibration = calibrate(samples)
    samples = [each._replace(space=each.space._replace(calibration=calibration)) for each in samples]
    points = tradeoff.sweep(samples, config, report)
    if config.chooses_defaults:
        served = tradeoff.best(points, config, validation.pipeline.catalogue.mined > 0)
    else:
        served = tradeoff.measure(samples, validation.pipeline.algorithm, validation.pipeline.usual_lam)
    users, cut_off = len(validation.judge.users), validation.judge.k
    return findings | {
        "validation": {"split": validation.split, "users": users, "draws": len(samples), "cut_off": cut_off},
        "calibration": calibration.tolist(),
        "chosen": {"algorithm": served.algorithm, "lambda": served.lam},
        "scores": served.scores,
        "tradeoff": [{"algorithm": point.algorithm, "lambda": point.lam, **point.scores} for point in points],
    }


def _search(validation: Validation, events: int, run: _Run) -> tuple[Findings, Scorer | None]:
    limits = Search.model_validate(run.config.params)
    seconds, report = limits.seconds or max(80, 20e-6 * events), run.stage("searching", 0.05, 0.45)
    trials, count = search(validation, seconds, limits.memory_mb * 1e6, run.runner, report)
    run.stage("blending", 0.45, 0.5)
    method, scorer = blend(trials, validation, limits.trend)
    alone = {trial.member.recommender: round(trial.quality.mean().item(), 5) for trial in trials}
    searched = {"events": events, "settings": run.config.params, "trials": count, "families": alone}
    return {"recipe": method.model_dump(), "search": searched}, scorer


def _sample(
    validation: Validation, findings: Findings, scorer: Scorer | None, run: _Run, report: Report
) -> tradeoff.Sample:
    """The judged users' candidates, from `scorer` if it is already fitted."""
    pipeline, likes = validation.pipeline, validation.likes
    method = _method(run.config, findings, likes)
    scorer = scorer or method.fit(likes, context_of(pipeline, run.runner))
    pipeline = with_scorer(pipeline, scorer, method, likes, run.runner, lambda _: report(0))
    check_finite(pipeline)
    candidates = [pipeline.candidates(profile) for profile in pipeline.profiles(validation.judge.users)]
    return tradeoff.Sample(candidates, pipeline.space(run.config.distance), validation.judge)
