"""`polytaste reproduce`: the paper's tables and figures, with its numbers beside ours."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from polytaste.errors import InvalidInput
from polytaste.services.reports import paper, results
from polytaste.services.reports.document import METRIC_LABELS, Block, Figure, Heading, Panel, Report, Table
from polytaste.services.reports.paper import Cell, Study
from polytaste_models import Dataset, ModelConfig, Runner
from polytaste_models.evaluation import experiment
from polytaste_models.evaluation.experiment import Outcome
from polytaste_models.evaluation.listing import BASE, Entrant, Progress, Setting
from polytaste_models.evaluation.significance import LEVEL

TOLERANCE = 0.05
MARKS = {"agrees": "", "size": " †", "direction": " ‡"}

_KEY = (
    f"Gains are over the baseline of the same run, and * is significant (Wilcoxon, p < {LEVEL}). "
    "‡ disagrees with the paper on whether there is a significant gain, a significant loss or neither. "
    f"† agrees on that, but the gain differs by over {TOLERANCE * 100:.0f} points "
    f"(for a baseline, the value by over {TOLERANCE:.0%}). "
    "As in the paper, the best λ is picked per cell on the test data."
)


class Comparison(NamedTuple):
    """One cell of the table."""

    ours: Cell
    gain: float | None
    paper: Cell
    paper_gain: float | None
    lam: float

    @property
    def verdict(self) -> str:
        if self.gain is None or self.paper_gain is None:
            return "size" if abs(self.ours.value / self.paper.value - 1) > TOLERANCE else "agrees"
        if _direction(self.ours, self.gain) != _direction(self.paper, self.paper_gain):
            return "direction"
        return "size" if abs(self.gain - self.paper_gain) > TOLERANCE else "agrees"


Comparisons = dict[tuple[str, ...], list[Comparison]]


def reproduce(
    source: str,
    dataset: Dataset,
    *,
    recommenders: Sequence[str] = (),
    params: Mapping[str, str] | None = None,
    folds: int | None = None,
    seed: int = 0,
    runner: Runner | None = None,
    progress: Progress | None = None,
) -> Report:
    """Ratings get the MovieLens experiment, and anything else the Last.fm one. `folds` stops early."""
    if not any(item.categories for item in dataset.items):
        raise InvalidInput(f"The paper's experiment needs item categories, and {source} has none.")
    study = paper.MOVIES if "rating" in dataset.type_names else paper.MUSIC
    protocol = study.protocol._replace(seed=seed)
    entrants = [
        _entrant(study, name, params or {}) for name in dict.fromkeys(recommenders or paper.RECOMMENDERS)
    ]
    outcomes = experiment.run(
        dataset, entrants, protocol, folds=range(protocol.folds)[:folds], runner=runner, progress=progress
    )
    compared = _compare(study, outcomes)
    verdicts = [cell.verdict for row in compared.values() for cell in row]
    summary: list[Block] = [
        results.describe(source, dataset, protocol, outcomes[entrants[0].name]),
        f"The paper's figures are for {study.data}. "
        f"Of {len(verdicts)} cells, {verdicts.count('agrees')} agree with it, "
        f"{verdicts.count('size')} differ in size (†) and {verdicts.count('direction')} in direction (‡).",
    ]
    for name in outcomes:
        summary += [Heading(f"{study.table}: {paper.RECOMMENDERS[name]}"), _table(name, compared)]
    summary += [_KEY, Heading("CPU time to re-rank one user's list"), _times(study, outcomes)]
    data = results.record(source, dataset, protocol, entrants, outcomes)
    data["table"] = [
        {"model": name, "row": row, "method": method, "metric": metric, "lambda": cell.lam}
        | {"ours": {**cell.ours._asdict(), "gain": cell.gain}, "verdict": cell.verdict}
        | {"paper": {**cell.paper._asdict(), "gain": cell.paper_gain}}
        for (name, row, method), cells in compared.items()
        for metric, cell in zip(paper.METRICS, cells, strict=True)
    ]
    blocks = [*summary, Heading(study.figure), _figure(study, outcomes)]
    return Report(f"{study.table} and {study.figure} of Vargas and Castells (2013)", blocks, summary, data)


def _entrant(study: Study, name: str, params: Mapping[str, str]) -> Entrant:
    if name not in paper.RECOMMENDERS:
        raise InvalidInput(f"The paper uses {' and '.join(paper.RECOMMENDERS)}, not {name!r}.")
    config = ModelConfig().changed({"validation": False, "low_is_dislike": False, **params}, name, "cs")
    settings = [method._replace(lam=lam) for method in study.methods.values() for lam in paper.LAMBDAS]
    return Entrant(name, config, [BASE, *settings])


def _compare(study: Study, outcomes: Mapping[str, Outcome]) -> Comparisons:
    published = study.cells()
    compared: Comparisons = {}
    for (name, row, method), cells in published.items():
        if name not in outcomes:
            continue
        found, line = outcomes[name].results, compared.setdefault((name, row, method), [])
        for metric, cell, baseline in zip(paper.METRICS, cells, published[name, "base", "-"], strict=True):
            base = found[BASE].means[metric]
            if row == "base":
                line.append(Comparison(Cell(base, False), None, cell, None, 0.0))
                continue
            tried = {lam: found[study.methods[method]._replace(lam=lam)] for lam in paper.LAMBDAS}
            lam = max(tried, key=lambda lam: tried[lam].means[metric]) if row == "best" else float(row)
            ours = Cell(tried[lam].means[metric], tried[lam].p_value(found[BASE], metric) < LEVEL)
            gain = ours.value / base - 1 if base else 0.0
            line.append(Comparison(ours, gain, cell, cell.value / baseline.value - 1, lam))
    return compared


def _direction(cell: Cell, gain: float) -> int:
    return ((gain > 0) - (gain < 0)) * cell.significant


def _table(recommender: str, compared: Comparisons) -> Table:
    def text(cell: Cell, gain: float | None) -> str:
        return f"{cell.value:.4f}" + ("" if gain is None else f" {gain:+.1%}") + "*" * cell.significant

    rows = []
    for (name, row, method), cells in compared.items():
        if name == recommender:
            rows.append([row, method, "ours", *(text(c.ours, c.gain) + MARKS[c.verdict] for c in cells)])
            rows.append(["", "", "paper", *(text(c.paper, c.paper_gain) for c in cells)])
    header = ["λ", "Method", "From", *(METRIC_LABELS[metric] for metric in paper.METRICS)]
    return Table(header, rows, labels=len(header))


def _times(study: Study, outcomes: Mapping[str, Outcome]) -> Table:
    def microseconds(outcome: Outcome, method: Setting) -> str:
        seconds = fmean(outcome.results[method._replace(lam=lam)].list_seconds for lam in paper.LAMBDAS)
        return f"{seconds * 1e6:,.0f} µs"

    rows = [
        [paper.RECOMMENDERS[name], *(microseconds(outcome, method) for method in study.methods.values())]
        for name, outcome in outcomes.items()
    ]
    return Table(["Baseline", *study.methods], rows)


def _figure(study: Study, outcomes: Mapping[str, Outcome]) -> Figure:
    names = {method: name for name, method in study.methods.items()}
    panels = [
        Panel(
            paper.RECOMMENDERS[name],
            "λ",
            f"{METRIC_LABELS[metric]}@{study.protocol.k}",
            results.curves(outcome, lambda setting: names[setting._replace(lam=None)], metric),
        )
        for metric in paper.METRICS
        for name, outcome in outcomes.items()
    ]
    return Figure(study.figure, panels, 2)
