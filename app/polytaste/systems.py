"""Which operating systems Polytaste runs on."""

import platform

from polytaste.errors import PolytasteError


def require_supported() -> None:
    """Versions are published by flushing a folder, and deleted while mapped. Windows allows neither."""
    if platform.system() == "Windows":
        raise PolytasteError(
            "Polytaste trains and serves on Linux and macOS. On Windows, use WSL 2 or Docker."
        )
