"""Failures that the user can act on. The command line prints them; the API sends them as problems."""


class PolytasteError(Exception):
    """A failure whose message names the cause and, where there is one, the way out."""

    status = 500

    def __init__(self, message: str, *, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class InvalidInput(PolytasteError):
    status = 422


class NotFound(PolytasteError):
    status = 404


class Conflict(PolytasteError):
    status = 409


class TooMany(PolytasteError):
    status = 429


class Unavailable(PolytasteError):
    """The database, the disk or a trained model is missing for now; trying again may work."""

    status = 503
