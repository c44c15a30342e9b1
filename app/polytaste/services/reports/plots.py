"""Figures as SVG. They are drawn here, so that a report needs no plotting library and no script."""

from collections.abc import Sequence
from html import escape
from math import ceil, floor, log10

from polytaste.services.reports.document import Figure, Panel, Point

WIDTH, HEIGHT = 370, 270
LEFT, RIGHT, TOP, BOTTOM = 64, 16, 30, 50
LEGEND_COLUMN, LEGEND_ROW = 148, 22

# Okabe and Ito's colours for colour-blind readers. Shapes repeat on another cycle, so no two series match.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
SHAPES = ("m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0", "m-3-3h6v6h-6z", "m0-4l4 7h-8z", "m0-4l4 4-4 4-4-4z")


def svg(figure: Figure) -> str:
    names = list(dict.fromkeys(name for panel in figure.panels for name in panel.series))
    width = WIDTH * figure.columns
    across = width // LEGEND_COLUMN
    legend_height = LEGEND_ROW * ceil(len(names) / across) + 10
    height = legend_height + HEIGHT * ceil(len(figure.panels) / figure.columns)
    parts = [f'<title>{escape(figure.name)}</title><rect width="100%" height="100%" fill="#fff"/>']
    for style, name in enumerate(names):
        x, y = 16 + style % across * LEGEND_COLUMN, 16 + style // across * LEGEND_ROW
        parts += [
            _line([Point(x, y, name), Point(x + 18, y, name)], style),
            _text(x + 28, y + 4, name, "start"),
        ]
    for number, panel in enumerate(figure.panels):
        row, column = divmod(number, figure.columns)
        place = f"translate({column * WIDTH} {legend_height + row * HEIGHT})"
        parts.append(f'<g transform="{place}">{_panel(panel, names)}</g>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width}" viewBox="0 0 {width} {height}" '
        f'font-family="system-ui, sans-serif" font-size="12" fill="#222">\n' + "\n".join(parts) + "\n</svg>\n"
    )


def ticks(values: Sequence[float]) -> list[float]:
    """A few round, evenly spaced numbers that span the values."""
    low, high = min(values, default=0), max(values, default=1)
    if high - low < 1e-4:
        low, high = low - 0.01, high + 0.01
    unit = 10.0 ** floor(log10((high - low) / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor * 6 >= high - low)
    return [number * step for number in range(floor(low / step + 1e-9), ceil(high / step - 1e-9) + 1)]


def _panel(panel: Panel, names: list[str]) -> str:
    points = [point for line in panel.series.values() for point in line]
    xs, ys = ticks([point.x for point in points]), ticks([point.y for point in points])
    right, bottom = WIDTH - RIGHT, HEIGHT - BOTTOM

    def across(x: float) -> float:
        return round(LEFT + (x - xs[0]) / (xs[-1] - xs[0]) * (right - LEFT), 1)

    def up(y: float) -> float:
        return round(bottom - (y - ys[0]) / (ys[-1] - ys[0]) * (bottom - TOP), 1)

    grid = [f"M{across(x)} {TOP}V{bottom}" for x in xs] + [f"M{LEFT} {up(y)}H{right}" for y in ys]
    parts = [
        f'<path d="{"".join(grid)}" stroke="#e2e2e2"/>',
        f'<g font-weight="600">{_text((LEFT + right) / 2, TOP - 10, panel.title)}</g>',
        _text((LEFT + right) / 2, bottom + 34, panel.x_label),
        f'<g transform="rotate(-90)">{_text(-(TOP + bottom) / 2, 14, panel.y_label)}</g>',
        *(_text(across(x), bottom + 16, f"{x:g}") for x in xs),
        *(_text(LEFT - 6, up(y) + 4, f"{y:g}", "end") for y in ys),
    ]
    for name, line in panel.series.items():
        placed = [Point(across(x), up(y), f"{name}, {note}") for x, y, note in line]
        parts.append(_line(placed, names.index(name)))
    return "".join(parts)


def _line(points: Sequence[Point], style: int) -> str:
    colour, shape = COLOURS[style % len(COLOURS)], SHAPES[style % len(SHAPES)]
    dashes = ' stroke-dasharray="5 3"' if style // len(COLOURS) % 2 else ""
    route = " ".join(f"{x},{y}" for x, y, _ in points)
    marks = "".join(
        f'<path d="M{x} {y}{shape}"><title>{escape(note)}</title></path>' for x, y, note in points
    )
    line = f'<polyline points="{route}" fill="none" stroke="{colour}" stroke-width="1.6"{dashes}/>'
    return f'<g fill="{colour}">{line}{marks}</g>'


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{escape(text)}</text>'
