"""The one error that the mathematics raises on purpose."""


class ModelError(ValueError):
    """Bad data or settings. The message is written for the user."""
