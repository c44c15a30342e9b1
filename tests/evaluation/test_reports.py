"""Drawing and writing reports."""

from itertools import pairwise
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from polytaste.errors import InvalidInput
from polytaste.services.reports import files, formats, plots
from polytaste.services.reports.document import Figure, Heading, Panel, Point, Report, Table
from polytaste.services.reports.paper import MOVIES, MUSIC, Cell
from polytaste.services.reports.reproduction import Comparison

HOSTILE = "<script>[red]a|b*"
FIGURE = Figure(HOSTILE, [Panel(HOSTILE, "x", "y", {HOSTILE: [Point(0, 1, HOSTILE), Point(1, 3, "")]})], 2)
BLOCKS = [Heading(HOSTILE), HOSTILE, Table([HOSTILE, "b"], [[HOSTILE, "1"]]), FIGURE]


def test_names_stay_text_in_every_format(capsys):
    assert "<script>" not in formats.html(HOSTILE, BLOCKS)
    assert r"| \<script>\[red\]a\|b\* | 1 |" in formats.markdown("title", BLOCKS)
    formats.show(BLOCKS)
    assert capsys.readouterr().out.count(HOSTILE) == 4
    assert "/" not in formats.figure_file(FIGURE._replace(name="../a/b"))


def test_a_line_runs_between_the_corners_of_its_plot():
    lines = ElementTree.fromstring(plots.svg(FIGURE)).findall(".//{*}polyline")
    corners = [[float(value) for value in point.split(",")] for point in lines[-1].get("points").split()]
    assert corners == [[plots.LEFT, plots.HEIGHT - plots.BOTTOM], [plots.WIDTH - plots.RIGHT, plots.TOP]]


@given(st.lists(st.floats(0, 30)))
def test_ticks_are_few_and_span_the_values(values):
    ticks = plots.ticks(values)
    assert 2 <= len(ticks) <= 8
    assert all(low < high for low, high in pairwise(ticks))
    assert all(ticks[0] - 1e-6 <= value <= ticks[-1] + 1e-6 for value in values)


def test_a_folder_is_checked_without_being_made(tmp_path):
    files.check(tmp_path / "a" / "b")
    assert list(tmp_path.iterdir()) == []
    (tmp_path / "file").touch()
    with pytest.raises(InvalidInput, match="Cannot write the report"):
        files.check(tmp_path / "file" / "report")
    written = files.write(Report("title", BLOCKS, [], {"a": 1}), tmp_path / "a" / "b", "report")
    assert sorted((tmp_path / "a" / "b").iterdir()) == sorted(written)


@pytest.mark.parametrize(
    ("gain", "significant", "verdict"),
    [(0.12, True, "agrees"), (0.3, True, "size"), (0.1, False, "direction"), (-0.01, True, "direction")],
)
def test_a_cell_is_held_against_the_papers_gain(gain, significant, verdict):
    assert Comparison(Cell(0.9, significant), gain, Cell(0.4, True), 0.1, 0.5).verdict == verdict


@pytest.mark.parametrize("study", [MOVIES, MUSIC], ids=lambda study: study.table)
def test_the_published_tables_are_whole_and_their_best_rows_are_best(study):
    cells = study.cells()
    assert len(cells) == 2 * (1 + 3 * len(study.methods))
    for (name, row, method), line in cells.items():
        if row != "base":
            assert all(a.value <= b.value for a, b in zip(line, cells[name, "best", method], strict=True))
