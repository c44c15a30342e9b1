"""Prometheus metrics. With several worker processes, any of them reports the sum over all."""

import os
import threading
from collections import Counter as Tally
from collections import deque
from collections.abc import Iterator
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from polytaste.api.schemas.admin import Traffic
from polytaste.services.serving import Serving

# prometheus_client keeps its values in files in this folder when the variable is set before its import.
SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"

_SECONDS = "polytaste_request_seconds"
_LISTS = "polytaste_lists_total"
_EVENTS = "polytaste_events_total"
_BUCKETS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10)
# Recording many requests in a row costs a third as much for each.
_BATCH = 64


class _State(Collector):
    """What the answering process serves. The other workers follow the same database within a second."""

    def __init__(self, serving: Serving) -> None:
        self._serving = serving

    def collect(self) -> Iterator[Metric]:
        versions = GaugeMetricFamily("polytaste_model_version", "The version being served.", labels=["model"])
        for name, model in self._serving.models.items():
            versions.add_metric([name], model.source.number)
        yield versions
        yield GaugeMetricFamily(
            "polytaste_database_up", "Whether the database answers.", value=self._serving.database_up
        )


class Metrics:
    def __init__(self, serving: Serving) -> None:
        self._registry = CollectorRegistry()
        self._registry.register(_State(serving))
        shared = SHARED_FOLDER in os.environ
        if shared:
            MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]
        own = None if shared else self._registry
        seconds = Histogram(
            _SECONDS, "Time to answer.", ["method", "route", "status"], buckets=_BUCKETS, registry=own
        )
        lists = Counter(_LISTS, "Lists served to users and visitors.", ["model", "source"], registry=own)
        # Looking up a labelled series costs more than recording in it.
        self._seconds = cache(seconds.labels)
        self._lists = cache(lists.labels)
        self.events = Counter(_EVENTS, "Events stored through the API.", registry=own)
        self._new_requests: deque[tuple[str, str, int, float]] = deque()
        self._new_lists: deque[tuple[str, str]] = deque()
        self._flushing = threading.Lock()
        # Another worker may be the one that is asked for the sums, and could not flush this one's.
        self._batch = 1 if shared else _BATCH

    def count_list(self, model: str, source: str) -> None:
        self._new_lists.append((model, source))
        if len(self._new_lists) >= self._batch:
            self._flush()

    def count_request(self, method: str, route: str, status: int, seconds: float) -> None:
        self._new_requests.append((method, route, status, seconds))
        if len(self._new_requests) >= self._batch:
            self._flush()

    def _flush(self) -> None:
        with self._flushing:
            while self._new_requests:
                method, route, status, seconds = self._new_requests.popleft()
                self._seconds(method, route, status).observe(seconds)
            lists = Tally(self._new_lists.popleft() for _ in range(len(self._new_lists)))
            for labels, count in lists.items():
                self._lists(*labels).inc(count)

    def exposition(self) -> bytes:
        self._flush()
        return generate_latest(self._registry)

    def traffic(self) -> Traffic:
        self._flush()
        totals: Tally[str] = Tally()
        for family in self._registry.collect():
            for sample in family.samples:
                totals[sample.name] += int(sample.value)
                if sample.name == f"{_SECONDS}_count" and int(sample.labels["status"]) >= 500:
                    totals["errors"] += int(sample.value)
                elif sample.name == _LISTS and sample.labels["source"] == "popular":
                    totals["fallbacks"] += int(sample.value)
        return Traffic(
            requests=totals[f"{_SECONDS}_count"],
            server_errors=totals["errors"],
            events=totals[_EVENTS],
            lists=totals[_LISTS],
            fallback_share=totals["fallbacks"] / totals[_LISTS] if totals[_LISTS] else None,
        )
