"""A whole training run."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from polytaste_models.config import ModelConfig
from polytaste_models.data import Dataset
from polytaste_models.fitting import context_of, precompute, prepare, with_scorer
from polytaste_models.pipeline import Pipeline
from polytaste_models.recommenders.blend import Blend, Member
from polytaste_models.runner import Runner
from polytaste_models.storage import check_finite

Progress = Callable[[float, str], None]


def train(
    dataset: Dataset,
    config: ModelConfig | None = None,
    *,
    previous: Mapping[str, Any] | None = None,
    runner: Runner | None = None,
    progress: Progress | None = None,
) -> Pipeline:
    config, runner, progress = config or ModelConfig(), runner or Runner(), progress or (lambda *_: None)
    pipeline, likes = prepare(dataset, config)
    method = (
        Blend(members=[Member(recommender="ease", params={"items": 4000})])
        if config.recommender == "auto"
        else config.method
    )
    progress(0.1, "fitting")
    pipeline = with_scorer(
        pipeline,
        method.fit(likes, context_of(pipeline, runner)),
        method,
        likes,
        runner,
        lambda f: progress(0.5, "pools"),
    )
    check_finite(pipeline)
    return replace(
        precompute(pipeline, runner, lambda f: progress(0.7, "precomputing")),
        findings={"recipe": method.model_dump()},
    )
