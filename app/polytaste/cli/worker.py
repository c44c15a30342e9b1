"""`polytaste worker`."""

from polytaste.cli.train import Cluster


def worker(cluster: Cluster = None) -> None:
    """Run training jobs, and scheduled retrains if POLYTASTE_RETRAIN_HOURS is set."""
    from polytaste.services.training.worker import run_until_signal
    from polytaste.settings import Settings

    run_until_signal(Settings() if cluster is None else Settings(cluster=cluster))
