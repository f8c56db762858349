"""Progress as Prometheus metrics."""

import time
from collections.abc import Iterator
from typing import Any

from onlinew2v.extras import require
from onlinew2v.stream.progress import Progress


class Metrics:
    """Serves `/metrics`. Pass it to `Session.learn` as `on_progress`."""

    def __init__(self, port: int, host: str = "127.0.0.1") -> None:
        client = require("prometheus_client", "metrics")
        self._families = require("prometheus_client.core", "metrics")
        self._latest: tuple[Progress, float] | None = None
        registry = client.CollectorRegistry()
        registry.register(self)
        self._server, _ = client.start_http_server(port, host, registry)
        self.port: int = self._server.server_port

    def __call__(self, progress: Progress) -> None:
        self._latest = progress, time.monotonic()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def collect(self) -> Iterator[Any]:
        if self._latest is None:
            return
        progress, reported_at = self._latest
        counter, gauge = self._families.CounterMetricFamily, self._families.GaugeMetricFamily
        stats = progress.stats
        # Counted to now, so that a trainer that hangs shows an ageing checkpoint.
        age = progress.checkpoint_age + time.monotonic() - reported_at
        for family, name, meaning, value in (
            (counter, "tokens", "Tokens learned.", stats.tokens),
            (counter, "admissions", "Words admitted.", stats.admissions),
            (counter, "evictions", "Words evicted.", stats.evictions),
            (counter, "bad_records", "Records skipped in this run.", progress.bad_records),
            (gauge, "tokens_per_second", "Recent rate.", progress.rate),
            (gauge, "vocabulary_size", "Words held.", stats.vocab_size),
            (gauge, "loss", "Recent loss per prediction.", stats.loss),
            (gauge, "unknown_word_ratio", "Recent share of unknown tokens.", stats.unknown_rate),
            (gauge, "memory_bytes", "Size of the state.", stats.memory_bytes),
            (gauge, "checkpoint_age_seconds", "Time since the checkpoint was current.", age),
        ):
            yield family(f"onlinew2v_{name}", meaning, value=value)
        lag = gauge("onlinew2v_lag", "Kafka messages or file bytes waiting.", labels=["source"])
        for source, waiting in progress.lag.items():
            lag.add_metric([source], waiting)
        yield lag
