"""Taking a store back to an earlier moment under a running server, on either database."""

from sqlalchemy import MetaData, delete, insert, select

from polytaste.store import changes


def saved(database):
    """Every row of every table, for `restore`."""
    schema = MetaData()
    with database.read() as connection:
        schema.reflect(connection)
        return {table: connection.execute(select(table)).mappings().all() for table in schema.sorted_tables}


def restore(database, backup):
    with database.write() as connection:
        changes.lock(connection)
        for table, rows in backup.items():
            connection.execute(delete(table))
            if rows:
                connection.execute(insert(table), list(map(dict, rows)))
