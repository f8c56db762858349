"""Progress as Prometheus metrics."""

import time
from collections.abc import Iterator
from typing import Any

from onlinew2v.extras import require
from onlinew2v.stream.progress import Progress
from onlinew2v.stream.status import SourceStatus

Sample = tuple[str, str, float | None]  # A name, its meaning, and its value if it has one.


class Metrics:
    """Serves `/metrics`. Pass it to `Session.learn` as `on_progress`.

    Parameters
    ----------
    port
        Where to listen. With 0 the system chooses, and the attribute `port` tells its choice.
    host
        The address to listen on.
    """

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
        """Stop serving."""
        self._server.shutdown()
        self._server.server_close()

    def collect(self) -> Iterator[Any]:
        """The metric families, as prometheus_client asks for them."""
        if self._latest is None:
            return
        progress, reported_at = self._latest
        samples: list[tuple[list[str], Sample]] = [
            ([], sample) for sample in _of_run(progress, time.monotonic() - reported_at)
        ]
        for source, status in progress.sources.items():
            samples += [([source], sample) for sample in _of_source(status)]
        families: dict[str, Any] = {}
        for labels, (name, meaning, value) in samples:
            if value is None:
                continue
            if name not in families:
                families[name] = self._family(name, meaning, ["source"] * len(labels))
            families[name].add_metric(labels, value)
        yield from families.values()

    def _family(self, name: str, meaning: str, labels: list[str]) -> Any:
        kinds = self._families
        kind = kinds.CounterMetricFamily if name.endswith("_total") else kinds.GaugeMetricFamily
        return kind(f"onlinew2v_{name}", meaning, labels=labels)


def _of_run(progress: Progress, since_report: float) -> list[Sample]:
    """Counters start at 0 in each run: those of a resumed model would fall after a crash."""
    stats = progress.stats
    # Ages are counted to now, so that they grow when the trainer hangs.
    checkpoint_age = progress.checkpoint_age + since_report
    publish_age = None if progress.publish_age is None else progress.publish_age + since_report
    return [
        ("tokens_total", "Tokens learned in this run.", progress.new_tokens),
        ("admissions_total", "Words admitted in this run.", progress.new_admissions),
        ("evictions_total", "Words evicted in this run.", progress.new_evictions),
        ("bad_records_total", "Records skipped as unreadable.", progress.bad_records),
        ("held_versions_total", "Versions that a gate held back.", progress.held_versions),
        ("model_tokens", "Tokens that the model has learned in all.", stats.tokens),
        ("tokens_per_second", "Recent rate.", progress.rate),
        ("vocabulary_size", "Words held.", stats.vocab_size),
        ("loss", "Recent loss per prediction.", stats.loss),
        ("unknown_word_ratio", "Recent share of unknown tokens.", stats.unknown_rate),
        ("memory_bytes", "Size of the state.", stats.memory_bytes),
        ("checkpoint_age_seconds", "Time since the checkpoint was current.", checkpoint_age),
        ("publish_age_seconds", "Time since publishing last succeeded.", publish_age),
        ("live_version", "The version that readers follow.", progress.live_version),
        ("newest_version", "The last version published.", progress.newest_version),
    ]


def _of_source(status: SourceStatus) -> list[Sample]:
    unit = status.unit
    return [
        ("source_up", "1 if all of the source can be read.", status.is_up),
        ("last_record_timestamp_seconds", "When a record last came.", status.last_record_at or 0),
        ("lag" if unit == "records" else f"lag_{unit}", f"The {unit} waiting.", status.lag),
        ("missing_field_records_total", "Valid records without a field.", status.missing_records),
        ("filtered_records_total", "Records left out by a filter.", status.filtered_records),
        ("losses_total", "Times that data was gone before it was learned.", status.losses),
        (f"lost_{unit}_total", f"The {unit} known to be lost.", status.lost),
        ("passed_over_files_total", "Files that cannot be learned.", status.passed_over_files),
        ("open_events", "Events in unfinished sequences.", status.open_events),
        ("cut_sequences_total", "Sequences ended early to make room.", status.cut_sequences),
    ]
