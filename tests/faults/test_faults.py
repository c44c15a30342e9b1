"""The short form of `python -m tests.faults.storm`."""

import pytest

from tests.faults import postgres
from tests.faults.full_disk import fill_and_train, small_disk
from tests.faults.storm import storm


@pytest.mark.skipif(postgres.programs() is None, reason="PostgreSQL's initdb is not installed")
def test_through_kills_a_pause_and_a_failover_nothing_is_lost_or_comes_back(tmp_path):
    report = storm(tmp_path, kills=4, short=True)
    assert report["wrong"] == {}
    assert report["faults"] == {"server": 1, "worker": 1, "postgresql": 1, "failover": 1, "pause": 1}
    assert report["lists served"] and report["acknowledged"]["erasures"]


def test_a_full_disk_fails_plainly_and_the_old_version_serves_on(tmp_path):
    with small_disk(tmp_path) as disk:
        if disk is None:
            pytest.skip("mounting a small tmpfs needs root on Linux")
        assert fill_and_train(disk)[0] == "Error: Cannot write the model's files: No space left on device."
