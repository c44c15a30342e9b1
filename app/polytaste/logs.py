"""Logs as JSON lines on standard error."""

import logging
import sys
from datetime import UTC, datetime
from typing import Any

import orjson

_STANDARD = {*logging.makeLogRecord({}).__dict__, "message", "asctime", "color_message"}
_OPTIONS = orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z


def line(entry: dict[str, Any]) -> bytes:
    return orjson.dumps(entry, default=str, option=_OPTIONS)


class JsonFormatter(logging.Formatter):
    """Writes a record, with whatever was passed as `extra`, as one JSON object."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{key: value for key, value in record.__dict__.items() if key not in _STANDARD},
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return line(entry).decode().rstrip()


def configure(level: int = logging.INFO) -> None:
    """Send this process's logs to standard error. Libraries other than uvicorn report warnings only."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in ("polytaste", "uvicorn"):
        logging.getLogger(name).setLevel(level)
