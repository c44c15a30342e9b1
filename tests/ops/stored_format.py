"""Makes `format-1.zip`: a tiny home, of generated data, as the first release writes it.

    python -m tests.ops.stored_format

Once a format has been released, its archive is never made again. A new format gets a new archive.
"""

import json
import shutil
import tempfile
from pathlib import Path

from polytaste.services import synthetic
from polytaste.services.training.building import train_now
from polytaste.settings import Settings
from polytaste.store import artifacts, events, versions
from polytaste.store.database import Database
from polytaste.store.records import EventRecord
from polytaste_models import RECOMMENDERS, Event, Query
from polytaste_models.storage.files import FORMAT

POOLS = {"plsa": "cs", "als": "s", "listrank": "su"}


def scores(settings, database):
    """What each model makes of a trained user and of a visitor."""
    found = {}
    for name, live in versions.active(database).items():
        pipeline = artifacts.load(settings, live.version.folder)
        for who, profile in (
            ("user", pipeline.profile("1")),
            ("visitor", pipeline.profile(None, [Event("3")])),
        ):
            found[f"{name} {who}"] = pipeline.recommend(profile, Query(5, "none")).scores.tolist()
    return found


def make(home):
    settings = Settings.model_construct(home=home)
    with Database.open(settings) as database:
        synthetic.store(database, users=24, items=60)
        for recommender in RECOMMENDERS:
            params = {"factors": 3} if recommender in ("mf", *POOLS) else {}
            train_now(
                settings,
                recommender,
                recommender,
                POOLS.get(recommender),
                params | {"candidates": 10, "taste_candidates": 5},
            )
        versions.set_defaults(database, "ease", "mmr", 0.25)
        events.add(database, [EventRecord(user_id="late", item_id="3", event_id="first")])
        events.erase_user(database, "2")
        (home / "scores.json").write_text(json.dumps(scores(settings, database), indent=1))
    for lock in home.glob("*.lock"):
        lock.unlink()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make(Path(folder))
        print(shutil.make_archive(str(Path(__file__).with_name(f"format-{FORMAT}")), "zip", folder))
