"""Reading published data sets and users' own tables, into the store or into memory."""

from polytaste.services.importing.request import (
    FileSummary,
    Progress,
    Request,
    Summary,
    parse_columns,
    parse_options,
    parse_scale,
)
from polytaste.services.importing.service import preview, read_dataset, run
from polytaste.services.importing.undoing import undo

__all__ = [
    "FileSummary",
    "Progress",
    "Request",
    "Summary",
    "parse_columns",
    "parse_options",
    "parse_scale",
    "preview",
    "read_dataset",
    "run",
    "undo",
]
