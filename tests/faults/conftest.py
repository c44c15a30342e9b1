import pytest

from tests.faults import postgres


@pytest.fixture
def primary():
    """A PostgreSQL of this test's own, to pause or kill."""
    if postgres.programs() is None:
        pytest.skip("PostgreSQL's initdb is not installed")
    with postgres.throwaway() as server:
        yield server
