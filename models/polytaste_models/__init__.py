"""The mathematics of Polytaste: arrays in, arrays out.

Names are imported on first use, so that `polytaste_models.names` stays free of NumPy and numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from polytaste_models.arrays.rows import Rows as Rows
    from polytaste_models.arrays.runner import Runner as Runner
    from polytaste_models.config import ModelConfig as ModelConfig
    from polytaste_models.data.dataset import Dataset as Dataset
    from polytaste_models.data.events import Event as Event
    from polytaste_models.data.feedback import Feedback as Feedback
    from polytaste_models.data.items import Item as Item
    from polytaste_models.data.meaning import Preferences as Preferences
    from polytaste_models.errors import ModelError as ModelError
    from polytaste_models.findings import Findings as Findings
    from polytaste_models.names import ALGORITHMS as ALGORITHMS
    from polytaste_models.names import POOLS as POOLS
    from polytaste_models.names import RECOMMENDERS as RECOMMENDERS
    from polytaste_models.pipeline import Pipeline as Pipeline
    from polytaste_models.query import ItemList as ItemList
    from polytaste_models.query import Profile as Profile
    from polytaste_models.query import Query as Query
    from polytaste_models.rerankers.standalone import diversify as diversify
    from polytaste_models.rules.rules import Rules as Rules
    from polytaste_models.storage.files import load as load
    from polytaste_models.storage.files import save as save
    from polytaste_models.training.run import train as train

_MODULES = {
    "config": "ModelConfig",
    "data.dataset": "Dataset",
    "data.events": "Event",
    "data.items": "Item",
    "errors": "ModelError",
    "data.feedback": "Feedback",
    "data.meaning": "Preferences",
    "findings": "Findings",
    "names": "ALGORITHMS POOLS RECOMMENDERS",
    "pipeline": "Pipeline",
    "query": "ItemList Profile Query",
    "rerankers.standalone": "diversify",
    "rules.rules": "Rules",
    "arrays.rows": "Rows",
    "arrays.runner": "Runner",
    "storage.files": "load save",
    "training.run": "train",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
