"""Writing a report's files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from polytaste.errors import InvalidInput
from polytaste.services.reports import formats
from polytaste.services.reports.document import Figure, Report
from polytaste.services.reports.plots import svg


def check(folder: Path) -> None:
    """Fail now, and not after the experiment, if the report could not be written. Creates nothing."""
    with _staging(next(path for path in (folder, *folder.absolute().parents) if path.exists()), folder):
        pass


def write(report: Report, folder: Path, stem: str, *, with_markdown: bool = False) -> list[Path]:
    """Earlier files of the same names are replaced only once all the new ones are written."""
    contents = {
        f"{stem}.html": formats.html(report.title, report.blocks).encode(),
        f"{stem}.json": orjson.dumps(report.data, option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY),
    }
    if with_markdown:
        contents[f"{stem}.md"] = formats.markdown(report.title, report.blocks).encode()
        contents |= {formats.figure_file(b): svg(b).encode() for b in report.blocks if isinstance(b, Figure)}
    with _staging(folder, folder) as staging:
        for name, content in contents.items():
            (staging / name).write_bytes(content)
        return [(staging / name).replace(folder / name) for name in contents]


@contextmanager
def _staging(parent: Path, folder: Path) -> Iterator[Path]:
    try:
        parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".report-", dir=parent) as staging:
            yield Path(staging)
    except OSError as error:
        raise InvalidInput(f"Cannot write the report in the folder {folder}: {error.strerror}.") from error
