"""The hashes of the generated keys, which let replicas agree on them."""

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
)


def digests(database: Database) -> dict[str, str]:
    with database.read() as connection:
        return {row.role: row.digest for row in connection.execute(select(keys))}


def put(database: Database, role: str, digest: str) -> None:
    with database.write() as connection:
        insert = bulk.upsert(connection, keys).values(role=role, digest=digest)
        connection.execute(
            insert.on_conflict_do_update(index_elements=[keys.c.role], set_={"digest": digest})
        )
