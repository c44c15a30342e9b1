"""Computing the candidates of the most active users ahead of their requests."""

from dataclasses import replace

import numpy as np

from polytaste_models.arrays.machine import free_memory
from polytaste_models.arrays.rows import Indices
from polytaste_models.arrays.runner import Runner, spans
from polytaste_models.pipeline import Pipeline
from polytaste_models.retrieval.candidates import CandidateLists
from polytaste_models.retrieval.reuse import Precomputed
from polytaste_models.supply import Supply
from polytaste_models.training.fitting import Report

_TRIALS, _USERS_PER_TRIAL = 8, 16
"""A few users from all levels of activity tell how many will fit, so that a cluster is handed no more."""
_SHARE_OF_FREE = 0.3
"""Of the free memory, the most for the lists: they are held twice while their blocks are joined."""


def precompute(pipeline: Pipeline, runner: Runner, report: Report) -> Pipeline:
    """With the candidates of as many users as fit the configured size."""
    supply, events = pipeline.supply, np.diff(pipeline.histories.indptr)
    users = np.argsort(-events, kind="stable")[: np.count_nonzero(events)].astype(np.int32)
    budget = pipeline.model.config.retrieval.precompute_mb * 1e6
    budget = min(budget, _SHARE_OF_FREE * free_memory())
    blocks = [users[start:stop] for start, stop in spans(len(users), len(pipeline.catalogue))]
    trials = [
        _candidates(block[:_USERS_PER_TRIAL], supply) for block in blocks[:: len(blocks) // _TRIALS + 1]
    ]
    per_user = sum(trial.size for trial in trials) / sum(len(trial.base) for trial in trials)
    parts, size = [], 0
    blocks = blocks[: int(budget / per_user / len(blocks[0])) + 1]
    for done, lists in enumerate(runner.map(_candidates, blocks, supply)):
        size += lists.size
        if size <= budget:
            parts.append(lists)
        report(done / len(blocks))
    if not parts:
        return pipeline
    lists = CandidateLists.stack(parts)
    rows = np.full(len(events), -1, np.int32)
    rows[users[: len(lists.base)]] = np.arange(len(lists.base))
    return replace(pipeline, model=replace(pipeline.model, precomputed=Precomputed(lists, rows)))


def _candidates(users: Indices, supply: Supply) -> CandidateLists:
    history = supply.trained_history(users)
    scope = supply.scope(history, np.zeros(len(supply.catalogue), np.bool_))
    sequence, depth = supply.model.sequence, supply.model.config.retrieval.candidates
    return supply.retrieve(
        history, scope, depth, True, trending=sequence.sources.trending if sequence else None
    )
