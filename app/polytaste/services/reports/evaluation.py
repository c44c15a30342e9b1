"""`polytaste evaluate`: what each model, algorithm and λ costs and gains on one's own data."""

from collections.abc import Mapping, Sequence

from polytaste.errors import InvalidInput
from polytaste.services.reports import results
from polytaste.services.reports.document import (
    METRIC_LABELS,
    Block,
    Figure,
    Heading,
    Panel,
    Point,
    Report,
    Table,
)
from polytaste_models import Dataset, Runner
from polytaste_models.evaluation import experiment
from polytaste_models.evaluation.experiment import Outcome, Result
from polytaste_models.evaluation.listing import BASE, Entrant, Progress, Setting
from polytaste_models.evaluation.metrics import METRICS
from polytaste_models.evaluation.protocol import Protocol
from polytaste_models.evaluation.significance import LEVEL

HEADLINE = ("ndcg", "alpha_ndcg", "err_ia", "s_recall", "ild", "look_alikes", "catalogue_coverage")

_STARS = f"* differs from the same model's base list (Wilcoxon signed-rank test, p < {LEVEL})."
_MINED = "No item has a category, so diversity is judged by the tastes and item vectors that {} mined."


def evaluate(
    source: str,
    dataset: Dataset,
    entrants: Sequence[Entrant],
    protocol: Protocol,
    *,
    shown: Sequence[str] = (),
    runner: Runner | None = None,
    progress: Progress | None = None,
) -> Report:
    """`shown` names the metrics for the terminal and the plots. The files hold them all."""
    if unknown := [name for name in shown if name not in METRICS]:
        raise InvalidInput(f"There is no metric {unknown[0]!r}. Choose from {', '.join(METRICS)}.")
    shown = shown or HEADLINE
    outcomes = experiment.run(dataset, entrants, protocol, runner=runner, progress=progress)
    opening: list[Block] = [results.describe(source, dataset, protocol, outcomes[entrants[0].name])]
    if not any(item.categories for item in dataset.items):
        opening.append(_MINED.format(entrants[0].name))
    overview: list[Block] = [
        Heading("Models, undiversified"),
        _overview(outcomes, shown),
        f"* differs from {entrants[0].name}. RMSE is given where a model predicts ratings.",
    ]
    blocks, summary = [*opening, *overview], [*opening]
    if len(outcomes) > 1:
        blocks.append(_frontiers(outcomes))
    for name, outcome in outcomes.items():
        summary += [Heading(name), _table(outcome, shown)]
        blocks += [Heading(name), *_figures(name, outcome, shown), _table(outcome, METRICS), _STARS]
    data = results.record(source, dataset, protocol, entrants, outcomes)
    return Report("Polytaste evaluation", blocks, [*summary, _STARS, *overview], data)


def _overview(outcomes: Mapping[str, Outcome], metrics: Sequence[str]) -> Table:
    first = next(iter(outcomes.values())).results[BASE]
    rows = [
        [
            name,
            *_cells(outcome.results[BASE], first, metrics),
            "" if outcome.rmse is None else f"{outcome.rmse:.4f}",
            f"{outcome.train_seconds:.1f} s",
        ]
        for name, outcome in outcomes.items()
    ]
    return Table(["Model", *(METRIC_LABELS[metric] for metric in metrics), "RMSE", "Training"], rows)


def _table(outcome: Outcome, metrics: Sequence[str]) -> Table:
    def served(key: str) -> str:
        chosen = (fold[key] for fold in outcome.about)
        return "/".join(dict.fromkeys(value if isinstance(value, str) else f"{value:g}" for value in chosen))

    rows = [
        [
            _label(setting) if setting.algorithm else f"default: {served('algorithm')}",
            served("lambda") if setting.lam is None else str(setting.lam).removesuffix(".0"),
            *_cells(result, outcome.results[BASE], metrics),
        ]
        for setting, result in outcome.results.items()
    ]
    return Table(["Algorithm", "λ", *(METRIC_LABELS[metric] for metric in metrics)], rows, labels=2)


def _cells(result: Result, base: Result, metrics: Sequence[str]) -> list[str]:
    differs = {
        metric for metric in metrics if metric in result.per_user and result.p_value(base, metric) < LEVEL
    }
    # A figure space keeps unstarred numbers in line with starred ones.
    return [f"{result.means[metric]:.4f}{'*' if metric in differs else ' '}" for metric in metrics]


def _label(setting: Setting) -> str:
    return f"{setting.algorithm} ({setting.pool})" if setting.pool else str(setting.algorithm)


def _figures(name: str, outcome: Outcome, metrics: Sequence[str]) -> list[Figure]:
    if not results.curves(outcome, _label, "ndcg"):
        return []
    by_lambda = [
        Panel(f"{METRIC_LABELS[m]} against λ", "λ", METRIC_LABELS[m], results.curves(outcome, _label, m))
        for m in metrics
    ]
    trade_offs = [
        Panel(
            f"Accuracy against {METRIC_LABELS[m]}",
            METRIC_LABELS[m],
            "nDCG",
            results.curves(outcome, _label, "ndcg", m),
        )
        for m in ("alpha_ndcg", "s_recall", "ild")
    ]
    return [
        Figure(f"{name}: accuracy against diversity", trade_offs, 3),
        Figure(f"{name}: metrics against λ", by_lambda, 3),
    ]


def _frontiers(outcomes: Mapping[str, Outcome]) -> Figure:
    panels = [
        Panel(
            f"Best trade-offs with {METRIC_LABELS[metric]}",
            METRIC_LABELS[metric],
            "nDCG",
            {name: _frontier(outcome, metric) for name, outcome in outcomes.items()},
        )
        for metric in ("alpha_ndcg", "s_recall", "ild")
    ]
    return Figure("The best trade-offs of each model", panels, 3)


def _frontier(outcome: Outcome, metric: str) -> list[Point]:
    """The settings that no other beats in both nDCG and this metric."""
    points = [
        Point(r.means[metric], r.means["ndcg"], f"{_label(s)}, λ {s.lam}" if s.algorithm else "default")
        for s, r in outcome.results.items()
    ]
    kept: list[Point] = []
    for point in sorted(points, reverse=True):
        if not kept or point.y > kept[-1].y:
            kept.append(point)
    return kept
