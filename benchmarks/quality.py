"""Measure the default model's lists against the paper's baseline and against tuned peers.

    python benchmarks/quality.py DATA_FOLDER [--parts ...] [--sets ...] [--cache FOLDER] [--output FILE]

DATA_FOLDER holds the public data sets, one folder each. Every choice, ours and the peers', is made inside
the training data. Tables go to standard output as Markdown, and every figure to a JSON file.

paper    ml-1m under the paper's protocol, against pLSA with 50 factors
general  a random 80/20 split, against implicit's ALS with pyversity, and against plain EASE
variety  the same split, the default against its own plain list
lambda   lambda=auto against fixed values
time     how long `auto` takes on ml-1m
"""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from statistics import fmean
from time import perf_counter
from typing import Any

import numpy as np
from quality_peers import peer_lists

from polytaste.services.importing import read_dataset
from polytaste.services.reports.document import METRIC_LABELS, Block, Heading, Table
from polytaste.services.reports.formats import markdown
from polytaste_models import Dataset, ModelConfig, Pipeline, train
from polytaste_models.arrays.runner import CORES
from polytaste_models.evaluation.listing import BASE, Setting, ask
from polytaste_models.evaluation.metric_kernels import Lists
from polytaste_models.evaluation.metrics import Judge
from polytaste_models.evaluation.protocol import PAPER, Protocol, Trial
from polytaste_models.evaluation.relevance import category_rows

PARTS = ("paper", "general", "variety", "lambda", "time")
SETS = ("ml-1m", "ml-latest-small", "lastfm-2k", "movietweetings-100k")
TARGETS = {"ndcg": 0.07, "alpha_ndcg": 0.28, "err_ia": 0.25}
"""The gains over pLSA that the paper part's λ is chosen to meet."""
SHOWN = (*TARGETS, "s_recall", "ild", "look_alikes", "categories_per_item", "catalogue_coverage")
FIXED = [Setting(lam=step / 20) for step in range(1, 21)]
PAPER_SETTINGS = [Setting(name, step / 10) for name in ("polytaste", "coverage") for step in range(1, 11)]
DEFAULT, AUTO = Setting(), Setting(lam="auto")
OURS, OURS_BASE = "Polytaste", "Polytaste, undiversified"

Scores = dict[str, dict[str, float]]
Figures = dict[str, Any]


class Bench:
    """One data set, its split, and the default model trained on it, each made on first use."""

    def __init__(self, name: str, options: argparse.Namespace) -> None:
        self.name, self.options = name, options
        self.protocol = Protocol(seed=options.seed)

    @cached_property
    def dataset(self) -> Dataset:
        return read_dataset(self.options.data / self.name)

    @cached_property
    def trial(self) -> Trial:
        return self.protocol.trial(self.dataset)

    @cached_property
    def peers(self) -> tuple[dict[str, Lists], dict[str, Any]]:
        return peer_lists(self.name, self.trial, self.protocol, self.options.cache, self.options.threads)

    @cached_property
    def ours(self) -> Pipeline:
        return train(self.trial.split.train, ModelConfig())

    def systems(self) -> tuple[dict[str, Lists], dict[str, Any]]:
        """Everyone's lists, and what each chose."""
        lists, choices = self.peers
        if self.options.peers_only:
            return lists, choices
        ours, _ = ask(self.ours, self.trial, [BASE, DEFAULT])
        return lists | {OURS_BASE: ours[BASE], OURS: ours[DEFAULT]}, choices | {OURS: chosen(self.ours)}


def chosen(pipeline: Pipeline) -> Figures:
    return {
        "recipe": pipeline.model.findings.to_json().get("recipe"),
        "algorithm": pipeline.model.defaults.algorithm,
        "lambda": pipeline.model.defaults.lam,
    }


def score(
    trial: Trial, lists: dict[Any, Lists], min_rating: float | None = None
) -> dict[Any, dict[str, float]]:
    categories = category_rows(trial.split.train.items)
    judged = Judge(trial.split, trial.users, categories, min_rating=min_rating).relevant.lengths > 0
    judge = Judge(trial.split, trial.users[judged], categories, min_rating=min_rating)
    return {name: judge.means(rows[judged]) for name, rows in lists.items()}


def paper(bench: Bench) -> Figures:
    protocol, folds = PAPER._replace(seed=bench.options.seed), []
    plsa = ModelConfig().changed(
        {"factors": 50, "low_is_dislike": False, "validation": False, "precompute_mb": 0}, "plsa", "fold-in"
    )

    def against_plsa(
        pipeline: Pipeline, trial: Trial, settings: Sequence[Setting]
    ) -> dict[Any, dict[str, float]]:
        baseline = ask(train(trial.split.train, plsa), trial, [BASE])[0][BASE]
        return score(trial, {"pLSA": baseline, **ask(pipeline, trial, settings)[0]})

    for fold in range(bench.options.folds):
        print(f"  fold {fold + 1}", file=sys.stderr)
        trial = protocol.trial(bench.dataset, fold)
        ours = train(trial.split.train, ModelConfig(precompute_mb=0))
        validation = protocol._replace(folds=1, seed=protocol.seed + 1).trial(trial.split.train)
        stand_in = train(validation.split.train, ModelConfig(precompute_mb=0), previous=ours.model.findings)
        tried = against_plsa(stand_in, validation, PAPER_SETTINGS)
        # The λ whose weakest gain comes nearest to its target, or passes it furthest.
        progress = [
            min((tried[s][m] / tried["pLSA"][m] - 1) / t for m, t in TARGETS.items()) for s in PAPER_SETTINGS
        ]
        best = PAPER_SETTINGS[np.argmax(progress)]
        found = against_plsa(ours, trial, [BASE, DEFAULT, best])
        names = {"pLSA": "pLSA", BASE: OURS_BASE, DEFAULT: "Polytaste, default λ", best: OURS}
        folds.append(
            {
                **chosen(ours),
                "chosen_lambda": f"{best.algorithm} {best.lam}",
                "scores": {names[key]: found[key] for key in names},
            }
        )
    means = {
        name: {metric: fmean(fold["scores"][name][metric] for fold in folds) for metric in metrics}
        for name, metrics in folds[0]["scores"].items()
    }
    return {"scores": means, "folds": folds}


def general(bench: Bench) -> Figures:
    lists, choices = bench.systems()
    plain = {name: rows for name, rows in lists.items() if "four stars" not in name}
    figures = {"users": len(bench.trial.users), "choices": choices, "scores": score(bench.trial, plain)}
    if "rating" in bench.dataset.type_names:
        figures["four_stars"] = score(bench.trial, lists, min_rating=4)
    return figures


def variety(bench: Bench) -> Figures:
    trial = bench.trial
    lists, _ = ask(bench.ours, trial, [BASE, DEFAULT])
    return {"scores": score(trial, {OURS_BASE: lists[BASE], OURS: lists[DEFAULT]}), **chosen(bench.ours)}


def personal_lambda(bench: Bench) -> Figures:
    found = score(bench.trial, ask(bench.ours, bench.trial, [DEFAULT, AUTO, *FIXED])[0])
    best = max(FIXED, key=lambda setting: found[setting]["alpha_ndcg"])
    level = min(FIXED, key=lambda setting: abs(found[setting]["ndcg"] - found[AUTO]["ndcg"]))
    scores = {
        f"λ {bench.ours.model.defaults.lam}, chosen on validation data": found[DEFAULT],
        f"λ {best.lam}, best α-nDCG in hindsight": found[best],
        f"λ {level.lam}, nearest to auto in nDCG": found[level],
        "auto": found[AUTO],
    }
    return {"scores": scores, "fixed": {str(setting.lam): found[setting] for setting in FIXED}}


def timing(bench: Bench) -> Figures:
    dataset, started = bench.dataset, perf_counter()
    pipeline = train(dataset, ModelConfig())
    return {"seconds": perf_counter() - started, "cores": CORES, **chosen(pipeline)}


def table(scores: Scores, subject: str, rivals: Sequence[str]) -> Table:
    """Everyone's scores, then the subject's gain over each rival."""
    first = next(iter(scores.values()))
    metrics = [metric for metric in SHOWN if metric in first]
    rows = [[name, *(f"{means[metric]:.4f}" for metric in metrics)] for name, means in scores.items()]
    for rival in rivals:
        if subject in scores and rival in scores:
            gains = (scores[subject][metric] / (scores[rival][metric] or np.nan) - 1 for metric in metrics)
            rows.append([f"Gain over {rival}", *(f"{gain:+.1%}" for gain in gains)])
    return Table(["System", *(METRIC_LABELS[metric] for metric in metrics)], rows)


def blocks(part: str, name: str, figures: Figures) -> Iterator[Block]:
    yield Heading(f"{part}: {name}")
    peers = ["ALS + pyversity", "ALS + pyversity, tuned for four stars", "EASE", OURS_BASE]
    if part == "time":
        yield f"auto took {figures['seconds']:.0f} s on {figures['cores']} cores."
    elif part == "lambda":
        yield table(figures["scores"], "auto", list(figures["scores"])[:-1])
    elif part == "variety":
        yield table(figures["scores"], OURS, [OURS_BASE])
    elif part == "paper":
        yield table(figures["scores"], OURS, ["pLSA", OURS_BASE])
        lambdas = ", ".join(str(fold["chosen_lambda"]) for fold in figures["folds"])
        yield f"λ by fold, chosen on validation data: {lambdas}."
    else:
        yield table(figures["scores"], OURS, peers)
        if "four_stars" in figures:
            yield "With only four stars and up relevant:"
            yield table(figures["four_stars"], OURS, peers)
        yield f"{figures['users']:,} users. Settings: {json.dumps(figures['choices'])}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument(
        "--sets", nargs="+", default=SETS, help="folders in DATA, for the parts general, variety and lambda"
    )
    parser.add_argument("--paper-set", default="ml-1m", help="the folder for the parts paper and time")
    parser.add_argument("--folds", type=int, choices=range(1, 6), default=5, help="of the paper part")
    parser.add_argument("--seed", type=int, default=2013, help="of the test splits")
    parser.add_argument(
        "--cache", type=Path, default=Path("polytaste-report/peers"), help="keeps the peers' lists"
    )
    parser.add_argument("--output", type=Path, default=Path("polytaste-report/quality.json"))
    parser.add_argument(
        "--peers-only", action="store_true", help="fill the cache, and leave the default model out"
    )
    parser.add_argument("--threads", type=int, default=CORES, help="for the peers")
    options = parser.parse_args()

    plan = {
        "paper": (paper, [options.paper_set]),
        "general": (general, options.sets),
        "variety": (variety, options.sets),
        "lambda": (personal_lambda, options.sets),
        "time": (timing, [options.paper_set]),
    }
    parts = [part for part in options.parts if not options.peers_only or part == "general"]
    benches = {name: Bench(name, options) for part in parts for name in plan[part][1]}
    if missing := [name for name in benches if not (options.data / name).is_dir()]:
        parser.error(f"{options.data} has no folder {missing[0]}")
    options.output.parent.mkdir(parents=True, exist_ok=True)
    results: dict[str, Any] = {"seed": options.seed}
    report: list[Block] = []
    for part in parts:
        measure, names = plan[part]
        for name in names:
            print(f"{part}: {name}", file=sys.stderr)
            figures = results.setdefault(part, {})[name] = measure(benches[name])
            options.output.write_text(json.dumps(results, indent=2))
            report += blocks(part, name, figures)
    print(markdown("Quality of the default lists", report))


if __name__ == "__main__":
    main()
