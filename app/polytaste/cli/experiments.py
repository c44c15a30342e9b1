"""What `evaluate` and `reproduce` share: options, and how a report is delivered."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from polytaste.services.reports.document import Report

REPORTS = Path("polytaste-report")

Output = Annotated[
    Path, typer.Option("--output", "--out", "-o", metavar="FOLDER", help="Where the report goes.")
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Of the split and the sample of users.")]
Assignments = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A setting for every model. Repeats.")
]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run folds and models as tasks on this Dask scheduler.")
]


def listed(values: list[str] | None) -> list[str]:
    """The values of an option that may repeat, and may hold several between commas."""
    return [part.strip() for value in values or () for part in value.split(",")]


def deliver(report: "Report", folder: Path, stem: str, *, with_markdown: bool = False) -> None:
    from polytaste.services.reports import files, formats

    # Files come first: a closed pipe must not cost the results of a long run.
    written = files.write(report, folder, stem, with_markdown=with_markdown)
    formats.show([*report.summary, "\n".join(f"Wrote {path}" for path in written)])
