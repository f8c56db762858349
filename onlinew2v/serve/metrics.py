"""A server's Prometheus metrics."""

import time
from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from onlinew2v.serve.watcher import Watcher

_PREFIX = "onlinew2v_serve_"
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)
# By the key in `Watcher.describe`: the metric's name and meaning.
_GAUGES = {
    "version": ("version", "The version being served."),
    "words": ("words", "Words in that version."),
    "age_seconds": ("version_age_seconds", "Time since that version was published."),
    "newest_version": ("newest_version", "The last version published, live or not."),
    "rolled_back": ("rolled_back", "1 while a rollback holds the live version."),
}


class ServerMetrics:
    """Counts requests, and reads the rest from the watcher when asked."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher, self._registry = watcher, CollectorRegistry()
        self._requests = Counter(
            f"{_PREFIX}requests", "Requests answered.", ["route", "status"], registry=self._registry
        )
        self._seconds = Histogram(
            f"{_PREFIX}request_seconds",
            "Time to answer.",
            ["route"],
            buckets=_BUCKETS,
            registry=self._registry,
        )
        self._registry.register(self)

    def page(self) -> bytes:
        """The text that Prometheus scrapes."""
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Any]:
        """Called by the registry."""
        watcher, wv = self._watcher, self._watcher.current
        yield GaugeMetricFamily(f"{_PREFIX}ready", "1 once it has words.", watcher.is_ready)
        is_stale = wv is not None and watcher.error is not None
        yield GaugeMetricFamily(f"{_PREFIX}stale", "1 while it cannot follow the folder.", is_stale)
        yield CounterMetricFamily(
            f"{_PREFIX}refresh_failures", "Failed looks at the folder.", watcher.failures
        )
        if wv is not None:
            facts = watcher.describe(wv)
            for key, (name, meaning) in _GAUGES.items():
                yield GaugeMetricFamily(_PREFIX + name, meaning, facts[key] or 0)
            yield CounterMetricFamily(
                f"{_PREFIX}held_versions", "Versions that a gate has held.", facts["held_versions"]
            )

    def middleware(self, app: ASGIApp) -> ASGIApp:
        """Wrap an application, so that its requests are counted and timed."""

        async def measured(scope: Scope, receive: Receive, send: Send) -> None:
            started, status = time.perf_counter(), 500

            async def send_and_note(message: Message) -> None:
                nonlocal status
                status = message.get("status", status)
                await send(message)

            try:
                await app(scope, receive, send_and_note)
            finally:
                if scope["type"] == "http":
                    # The route and not the path, of which a client can make up any number.
                    route = getattr(scope.get("route"), "path", "other")
                    self._requests.labels(route, status).inc()
                    self._seconds.labels(route).observe(time.perf_counter() - started)

        return measured
