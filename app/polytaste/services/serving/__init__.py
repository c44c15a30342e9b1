"""What a server holds in memory: each model's active version, and everything written since it was trained."""

from polytaste.services.serving.live import LiveModel, View
from polytaste.services.serving.registry import Serving, load_active

__all__ = ["LiveModel", "Serving", "View", "load_active"]
