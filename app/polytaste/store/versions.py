"""Named models, their numbered versions, and the pointer to the one that is served."""

import time
from dataclasses import dataclass, replace
from typing import Any, Literal

from sqlalchemy import Connection, Row, insert, select, update
from sqlalchemy import delete as sql_delete

from polytaste.errors import Conflict, InvalidInput, NotFound
from polytaste.settings import Settings
from polytaste.store import artifacts, changes, folders, jobs
from polytaste.store import training_tables as tables
from polytaste.store.database import Database
from polytaste_models.errors import ModelError
from polytaste_models.findings import Findings

Lambda = float | Literal["auto"]


@dataclass(frozen=True)
class Version:
    """`position` is where the training snapshot stood in the change log; `size` is in bytes."""

    model: str
    folder: str
    position: int
    config: dict[str, Any]
    findings: Findings
    users: int
    items: int
    events: int
    size: int
    note: str | None = None
    # `publish` sets these two.
    number: int = 0
    created: float = 0.0

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"findings": self.findings.to_json()}


@dataclass(frozen=True)
class Live:
    """What to serve. None leaves a default as the training chose it."""

    version: Version
    algorithm: str | None
    lam: Lambda | None


@dataclass(frozen=True)
class Model:
    name: str
    active: int | None
    algorithm: str | None
    lam: Lambda | None
    versions: list[Version]
    """Newest first."""
    held: bool = False
    """Whether a rollback keeps the active version in place."""

    def version(self, number: int | None) -> Version:
        for version in self.versions:
            if version.number == number:
                return version
        kept = ", ".join(str(version.number) for version in self.versions)
        raise NotFound(f"Model {self.name!r} has no version {number}; it has {kept}.", field="version")


class SnapshotLost(Conflict):
    def __init__(self) -> None:
        super().__init__("The database lost writes that this training had read, in a restore or a failover.")


def models(database: Database) -> list[Model]:
    with database.read() as connection:
        return _models(connection)


def model(database: Database, name: str) -> Model:
    with database.read() as connection:
        return _model(connection, name)


def active(database: Database) -> dict[str, Live]:
    return {each.name: Live(each.version(each.active), each.algorithm, each.lam) for each in models(database)}


def publish(
    database: Database,
    lease: jobs.Lease,
    draft: Version,
    *,
    go_live: bool = True,
    over: int | None = None,
    mark: int | None = None,
) -> Version:
    """Number a version whose files are in place, end its job and move the pointer, all or nothing.

    With `over`, the pointer moves only if it still names that version. A rollback's hold gives way only to
    a training that someone has asked for since. Calling again changes nothing, so a caller that lost its
    connection while committing can simply repeat the call.
    With the `mark` of its snapshot, it is refused if the log has lost that: servers would replay from a
    position that now names another change, and skip the erasures before it.
    """
    with database.write() as connection:
        changes.lock(connection)
        same = select(tables.versions).where(tables.versions.c.folder == draft.folder)
        if stored := connection.execute(same).first():
            return _version(stored)
        if mark is not None and changes.mark_at(connection, draft.position) != mark:
            raise SnapshotLost
        this = tables.models.c.name == draft.model
        if connection.execute(select(tables.models).where(this)).first() is None:
            connection.execute(insert(tables.models).values(name=draft.model, last_number=0))
        current = connection.execute(select(tables.models).where(this)).one()
        version = replace(draft, number=current.last_number + 1, created=time.time())
        if current.held_after is not None and (lease.scheduled or lease.number <= current.held_after):
            if go_live:
                version = replace(
                    version, note=f"Not activated: the rollback to version {current.active} holds."
                )
            go_live = False
        elif go_live and over not in (None, current.active):
            go_live = False
            note = f"Not activated: version {current.active} was activated while this one was training."
            version = replace(version, note=note)
        jobs.succeed(connection, lease, version.number, version.note)
        connection.execute(insert(tables.versions).values(version.to_json()))
        pointer = {"active": version.number, "held_after": None} if go_live else {}
        _change(connection, version.model, **pointer, last_number=version.number)
    return version


def activate(database: Database, settings: Settings, name: str, number: int) -> Version:
    """Serve this version, once its files have been read back and found whole.

    Going back to an earlier version starts a hold, and going to the newest ends one.
    """
    version = model(database, name).version(number)
    try:
        artifacts.verify(settings, version.folder)
    except ModelError as error:
        raise Conflict(
            f"Version {number} of {name!r} cannot be activated: {error}", field="version"
        ) from error
    with database.write() as connection:
        changes.lock(connection)
        # It may have been pruned while it was being read.
        found = _model(connection, name)
        found.version(number)
        earlier = number < (found.active or 0)
        holds = earlier or (found.held and (number == found.active or number < found.versions[0].number))
        _change(connection, name, active=number, held_after=jobs.last_number(connection) if holds else None)
    return version


def lift_hold(database: Database, name: str) -> None:
    """Let retrains replace the active version again."""
    with database.write() as connection:
        changes.lock(connection)
        _change(connection, _model(connection, name).name, held_after=None)


def set_defaults(database: Database, name: str, algorithm: str | None, lam: Lambda | None) -> None:
    """Override the served defaults of every version. None returns to what the training chose."""
    with database.write() as connection:
        changes.lock(connection)
        _change(
            connection,
            _model(connection, name).name,
            algorithm=algorithm,
            lam=None if lam is None else str(lam),
        )


def prune(database: Database, settings: Settings, name: str, keep: int, *, asked: bool = True) -> list[int]:
    """`drop_old`, and delete the files. `asked` is as in `folders.clear`."""
    old = drop_old(database, name, keep)
    folders.clear(database, settings, asked=asked)
    return old


def drop_old(database: Database, name: str, keep: int) -> list[int]:
    """Unlist all but `keep` versions: the active one, then the newest. Returns the numbers of the others."""
    if keep < 1:
        raise InvalidInput("At least one version, the active one, must be kept.", field="keep")
    with database.write() as connection:
        changes.lock(connection)
        found = _model(connection, name)
        old = [version.number for version in found.versions if version.number != found.active][keep - 1 :]
        if old:
            table = tables.versions
            connection.execute(sql_delete(table).where(table.c.model == name, table.c.number.in_(old)))
            changes.record(connection, "models", name)
    return old


def delete(database: Database, settings: Settings, name: str) -> None:
    """Stop serving a model, cancel its jobs and delete its versions. Their numbers are not used again."""
    with database.write() as connection:
        changes.lock(connection)
        _model(connection, name)
        jobs.cancel_all(connection, name)
        connection.execute(sql_delete(tables.versions).where(tables.versions.c.model == name))
        _change(connection, name, active=None, algorithm=None, lam=None, held_after=None)
    folders.clear(database, settings, asked=True)


def _models(connection: Connection) -> list[Model]:
    served = select(tables.models).where(tables.models.c.active.is_not(None)).order_by(tables.models.c.name)
    found = {
        row.name: Model(row.name, row.active, row.algorithm, _lambda(row.lam), [], row.held_after is not None)
        for row in connection.execute(served)
    }
    for row in connection.execute(select(tables.versions).order_by(tables.versions.c.number.desc())):
        found[row.model].versions.append(_version(row))
    return list(found.values())


def _version(row: Row[Any]) -> Version:
    return replace(Version(**row._mapping), findings=Findings.model_validate(row.findings))


def _lambda(stored: str | None) -> Lambda | None:
    return None if stored is None else "auto" if stored == "auto" else float(stored)


def _model(connection: Connection, name: str) -> Model:
    for each in _models(connection):
        if each.name == name:
            return each
    raise NotFound(f"There is no model {name!r}.", field="name")


def _change(connection: Connection, name: str, **values: object) -> None:
    connection.execute(update(tables.models).where(tables.models.c.name == name).values(values))
    changes.record(connection, "models", name)
