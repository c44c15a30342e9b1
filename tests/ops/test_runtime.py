"""Unusual settings train, and an unsupported system gets a plain message."""

import platform

import pytest

from polytaste.api.server import free_port
from polytaste.errors import PolytasteError
from polytaste.services.training.building import train_now
from polytaste.store import artifacts


@pytest.mark.parametrize(("lam", "served"), [("0.5", 0.5), ("1", 1), ("0", 0), ("auto", "auto")])
def test_the_base_order_can_be_the_default_with_any_lambda(shop, lam, served):
    settings, _ = shop
    version = train_now(settings, recommender="ease", params={"algorithm": "none", "lambda": lam})
    assert artifacts.load(settings, version.folder).model.defaults[:2] == ("none", served)


def test_windows_is_told_what_to_use(shop, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    for start in lambda: train_now(shop[0], recommender="popular"), lambda: free_port("127.0.0.1", 0):
        with pytest.raises(PolytasteError, match="WSL 2 or Docker"):
            start()
