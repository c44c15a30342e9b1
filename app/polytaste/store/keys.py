"""The hashes of the generated keys, which let replicas agree on them."""

from typing import NamedTuple, Self

from sqlalchemy import BigInteger, Column, Table, Text, select

from polytaste.store import bulk
from polytaste.store.database import Database
from polytaste.store.tables import metadata

keys = Table(
    "keys",
    metadata,
    Column("role", Text, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("issued", BigInteger, nullable=False, server_default="0"),
    Column("family", Text),
)

FAMILY_LENGTH = 8
"""In hexadecimal digits: enough to tell apart the few installations that one home ever meets."""


class Issue(NamedTuple):
    """A rotation keeps the `family`, and of two keys of a family the one `issued` later revokes the other."""

    issued: int
    family: str
    digest: str

    @classmethod
    def undated(cls, digest: str) -> Self:
        """A key of the first release, which founds a family."""
        return cls(0, digest[:FAMILY_LENGTH], digest)


def current(database: Database) -> dict[str, Issue]:
    with database.read() as connection:
        return {
            row.role: Issue(row.issued, row.family, row.digest) if row.family else Issue.undated(row.digest)
            for row in connection.execute(select(keys))
        }


def put(database: Database, role: str, issue: Issue) -> None:
    """Store a key's hash, unless a later one is there."""
    with database.write() as connection:
        insert = bulk.upsert(connection, keys).values(role=role, **issue._asdict())
        connection.execute(
            insert.on_conflict_do_update(
                index_elements=[keys.c.role], set_=issue._asdict(), where=keys.c.issued < issue.issued
            )
        )
