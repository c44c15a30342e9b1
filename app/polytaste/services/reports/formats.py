"""A report's blocks as HTML, as Markdown and on a terminal."""

import re
from collections.abc import Sequence
from html import escape

from rich.console import Console
from rich.text import Text

from polytaste.services.reports.document import Block, Figure, Heading, Table
from polytaste.services.reports.plots import svg

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 1150px;
       margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem } p { max-width: 52rem; overflow-wrap: anywhere }
div { overflow-x: auto; margin: 1rem 0 }
svg { max-width: 100%; min-width: 640px }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .6rem; text-align: left; border-bottom: 1px solid #e2e2e2 }
th { vertical-align: bottom; border-color: #888 } td { white-space: pre } .figure { text-align: right }
tbody tr:hover { background: #f3f6fa }
"""


def html(title: str, blocks: Sequence[Block]) -> str:
    """One page that loads nothing else."""
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><link rel="icon" href="data:,">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title><style>{_STYLE}</style><h1>{escape(title)}</h1>",
    ]
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(f"<h2>{escape(block.text)}</h2>")
        elif isinstance(block, Figure):
            parts.append(f"<div>{svg(block)}</div>")
        elif isinstance(block, Table):
            head = _html_row("th", block.header, block.labels)
            body = "\n".join(_html_row("td", row, block.labels) for row in block.rows)
            parts.append(f"<div><table><thead>{head}</thead><tbody>\n{body}</tbody></table></div>")
        else:
            parts.append(f"<p>{escape(block)}</p>")
    return "\n".join([*parts, "</html>\n"])


def markdown(title: str, blocks: Sequence[Block]) -> str:
    """Figures are linked as the files that `figure_file` names."""
    parts = [f"# {_plain(title)}"]
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(f"## {_plain(block.text)}")
        elif isinstance(block, Figure):
            parts.append(f"![{_plain(block.name)}]({figure_file(block)})")
        elif isinstance(block, Table):
            rule = ["---" if column < block.labels else "---:" for column in range(len(block.header))]
            rows = [block.header, rule, *block.rows]
            parts.append("\n".join(f"| {' | '.join(_plain(cell.strip()) for cell in row)} |" for row in rows))
        else:
            parts.append(_plain(block))
    return "\n\n".join(parts) + "\n"


def figure_file(figure: Figure) -> str:
    return re.sub(r"\W+", "-", figure.name.lower()) + ".svg"


def show(blocks: Sequence[Block]) -> None:
    """Tables keep their natural width, since a figure cut short is a wrong figure."""
    console = Console(soft_wrap=True)
    for block in blocks:
        if isinstance(block, Heading):
            console.print(Text(f"\n{block.text}\n", "bold"))
        elif isinstance(block, Table):
            widths = [max(map(len, column)) for column in zip(block.header, *block.rows, strict=True)]
            sides = "<" * block.labels + ">" * (len(widths) - block.labels)
            for row in [block.header, *block.rows]:
                cells = (
                    f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True)
                )
                console.print(Text("  ".join(cells), "underline" if row is block.header else ""))
        elif isinstance(block, str):
            console.print(Text(f"\n{block}"))


def _html_row(tag: str, cells: Sequence[str], labels: int) -> str:
    kinds = [""] * labels + [' class="figure"'] * (len(cells) - labels)
    return (
        "<tr>"
        + "".join(f"<{tag}{k}>{escape(c)}</{tag}>" for k, c in zip(kinds, cells, strict=True))
        + "</tr>"
    )


def _plain(text: str) -> str:
    return re.sub(r"([\\|*_`<\[\]])", r"\\\1", text)
