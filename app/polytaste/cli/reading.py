"""The options that say how to read a file, for every command that reads one."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar

import typer

Command = TypeVar("Command", bound=Callable[..., None])


def _text(metavar: str, help: str, kind: Any = str) -> tuple[Any, None]:
    return Annotated[kind | None, typer.Option(metavar=metavar, help=help)], None


def _flag(name: str, help: str) -> tuple[Any, bool]:
    return Annotated[bool, typer.Option(name, help=help)], False


_OPTIONS = {
    "column": _text(
        "ROLE=NAME",
        "The column for a role: user item value type timestamp event_id order price line_total status title "
        "categories weight text vector hidden attributes interests. Repeats; a role's second column stands "
        "in where its first is empty. With no NAME, the role stays unfilled.",
        list[str],
    ),
    "event_type": _text("TYPE", "The type of events that have none."),
    "type_as": _text("NAME=TYPE", "Store the file's type NAME as TYPE. Repeats.", list[str]),
    "rating_scale": _text("LOW:HIGH", "Default: the usual scale that holds the ratings."),
    "unrated": _text("VALUE", 'A rating that means "seen, not rated", such as 0. Repeats.', list[float]),
    "missing": _text("WORD", "A word that stands for an empty cell, such as NULL. Repeats.", list[str]),
    "ids": _text(
        "as-written|tidy", "For ids such as NULL or 42.0; tidy drops the .0.", Literal["as-written", "tidy"]
    ),
    "date_format": _text("FORMAT", "day-first, month-first, unix, excel, or a pattern such as %d/%m/%Y."),
    "decimal": _text(".|,", "The decimal mark in CSV numbers."),
    "category_separator": _text("TEXT", "Between categories. Default: |"),
    "encoding": _text("NAME", "The encoding of text files. Default: utf-8."),
    "no_header": _flag("--no-header", "The columns are named 1, 2, 3 and so on."),
    "header_line": _text("LINE", "Where the header is, if that is in doubt.", int),
    "sheet": _text("NAME", "The sheet of a workbook that has several."),
    "new_items": _flag("--new-items", "The items are meant not to match those that are known."),
    "skip_bad_rows": _flag("--skip-bad-rows", "Leave out the rows that cannot be read."),
}


def with_reading_options(command: Command) -> Command:
    """Declare these options to Typer. The command takes them as `**reading`, for `parse_options`."""
    signature = inspect.signature(command)
    *own, _ = signature.parameters.values()
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        for name, (annotation, default) in _OPTIONS.items()
    ]
    command.__signature__ = signature.replace(parameters=[*own, *shared])  # type: ignore[attr-defined]
    command.__annotations__ |= {each.name: each.annotation for each in shared}
    return command
