"""The tables of training jobs, models and their versions."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Integer, Table, Text

from polytaste.store.tables import ID, NUMBER, metadata

jobs = Table(
    "jobs",
    metadata,
    Column("number", NUMBER, primary_key=True, autoincrement=False),
    Column("id", ID, nullable=False, unique=True),
    Column("model", ID, nullable=False),
    Column("request", JSON, nullable=False),
    Column("scheduled", Boolean, nullable=False),
    # A foreground job runs in the process that asked for it, and no worker takes it over.
    Column("foreground", Boolean, nullable=False),
    Column("status", Text, nullable=False, index=True),
    Column("progress", Double, nullable=False),
    Column("stage", Text),
    Column("error", Text),
    Column("note", Text),
    Column("version", Integer),
    Column("attempts", Integer, nullable=False),
    # Set while running. It also names the folder that this attempt writes.
    Column("lease", ID),
    Column("heard", Double),
    Column("created", Double, nullable=False),
    Column("started", Double),
    Column("finished", Double),
)

models = Table(
    "models",
    metadata,
    Column("name", ID, primary_key=True),
    Column("active", Integer),
    Column("last_number", Integer, nullable=False),
    Column("algorithm", Text),
    # A number, or "auto".
    Column("lam", Text),
    # Set while a rollback holds: the number of the last job that was asked for before it.
    Column("held_after", BigInteger),
)

versions = Table(
    "model_versions",
    metadata,
    Column("model", ID, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("folder", ID, nullable=False),
    Column("position", NUMBER, nullable=False),
    Column("config", JSON, nullable=False),
    Column("findings", JSON, nullable=False),
    Column("users", BigInteger, nullable=False),
    Column("items", BigInteger, nullable=False),
    Column("events", BigInteger, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("created", Double, nullable=False),
    Column("note", Text),
)

# Every folder that may hold files, from before its first byte until after its last is deleted.
folders = Table("model_folders", metadata, Column("folder", ID, primary_key=True))

# One row: this store's random id, and the addresses at which it has trained. See `folders`.
folder_owner = Table(
    "folder_owner", metadata, Column("id", Text, primary_key=True), Column("sites", JSON, nullable=False)
)
