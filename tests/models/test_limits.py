"""A container's limits, as its control group states them."""

import subprocess
import sys

import pytest

from polytaste_models import ModelConfig, ModelError, train
from polytaste_models.arrays import machine
from tests.models.planted import planted, quick

MB = 10**6
V1 = "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n1:name=systemd:/\n0::/\n"
V2 = "0::/pods/one\n"


@pytest.fixture
def confine(tmp_path, monkeypatch):
    def confine(membership, files):
        for name, text in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n".replace("\n\n", "\n"))

    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(machine, "GROUPS", tmp_path)
    return confine


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/\n", {"memory.max": 100 * MB, "memory.current": 40 * MB}),
        (V2, {"pods/one/memory.max": "max", "pods/memory.max": 90 * MB, "pods/memory.current": 30 * MB}),
        (
            V2,
            {
                "pods/one/memory.max": 100 * MB,
                "pods/one/memory.current": 95 * MB,
                "pods/one/memory.stat": f"anon 1\nactive_file {5 * MB}\ninactive_file {50 * MB}",
            },
        ),
        (V1, {"memory/memory.limit_in_bytes": 70 * MB, "memory/memory.usage_in_bytes": 10 * MB}),
        (
            V1,
            {
                "memory/memory.limit_in_bytes": 2**63 - 4096,
                "memory/docker/abc/memory.limit_in_bytes": 70 * MB,
                "memory/docker/abc/memory.usage_in_bytes": 30 * MB,
                "memory/docker/abc/memory.stat": f"inactive_file 1\ntotal_inactive_file {20 * MB}",
            },
        ),
    ],
)
def test_free_memory_is_the_tightest_limit_less_what_cannot_be_dropped(confine, membership, files):
    confine(membership, files)
    assert machine.free_memory() == 60 * MB


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        (V2, {"pods/one/cpu.max": "150000 100000"}, 2),
        (V2, {"pods/one/cpu.max": "max 100000", "pods/cpu.max": "10000 100000"}, 1),
        (V2, {"pods/one/cpu.max": "max 100000"}, 64),
        (V2, {"cpu.max": "12800000 100000"}, 64),
        (V1, {"cpu,cpuacct/cpu.cfs_quota_us": 150_000, "cpu,cpuacct/cpu.cfs_period_us": 50_000}, 3),
        (V1, {"cpu/docker/abc/cpu.cfs_quota_us": -1, "cpu/docker/abc/cpu.cfs_period_us": 100_000}, 64),
    ],
)
def test_cores_follow_the_quota(confine, monkeypatch, membership, files, cores):
    monkeypatch.setattr(machine, "visible_cores", lambda: 64)
    confine(membership, files)
    assert machine.cores() == cores


def test_a_system_without_control_groups_has_no_limit(confine):
    assert machine.cores() == machine.visible_cores() and machine.free_memory() > 100 * MB


def test_training_refuses_what_the_container_cannot_hold_and_auto_plans_within_it(confine):
    # EASE needs 60 kB for these 100 items.
    confine("0::/\n", {"memory.max": 50_000})
    with pytest.raises(ModelError, match=r"ease needs about .* is available"):
        quick(planted(), "ease")
    confine("0::/\n", {"memory.max": 90_000})
    [member] = train(planted(), ModelConfig(validation=False)).model.findings.recipe.members
    assert member.recommender == "ease" and member.params["items"] < 100


def test_threads_and_blas_keep_to_the_quota(confine, tmp_path):
    confine("0::/\n", {"cpu.max": "100000 100000"})
    script = f"""from pathlib import Path
from polytaste_models.arrays import machine
machine.GROUPS = Path({str(tmp_path)!r})
machine.MEMBERSHIP = machine.GROUPS / "membership"
from polytaste_models import Runner
import scipy.linalg, threadpoolctl
print({{Runner().workers, *(each["num_threads"] for each in threadpoolctl.threadpool_info())}})"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "{1}"
