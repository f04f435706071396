"""Prometheus metrics. Every label comes from a fixed set, so none can hold a patient's value."""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from samepatient._native import get_oldest_entry_time
from samepatient.registry import Registry

_LATENCY_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
_METHODS = {"GET", "POST", "PUT", "DELETE", "OPTIONS"}

# The gauge and its description for each key of `Registry.figures`.
_GAUGES = {
    "patients": ("samepatient_patients", "Patients with a live record."),
    "records": ("samepatient_records", "Live source records."),
    "queue": ("samepatient_queue_entries", "Open review queue entries."),
    "certain": ("samepatient_queue_certain_entries", "Open entries graded certain."),
}


class Metrics:
    """The metrics of one server."""

    def __init__(self, registry: Registry) -> None:
        self.collectors = CollectorRegistry()
        self.collectors.register(_RegistryCollector(registry))
        self._request_seconds = Histogram(
            "samepatient_http_request_duration_seconds",
            "Time to answer an HTTP request.",
            ["method", "route", "status"],
            buckets=_LATENCY_BUCKETS,
            registry=self.collectors,
        )
        self._message_seconds = Histogram(
            "samepatient_mllp_message_duration_seconds",
            "Time from receiving an HL7 message to acknowledging it.",
            buckets=_LATENCY_BUCKETS,
            registry=self.collectors,
        )
        self._feed_count = Counter(
            "samepatient_feed_messages",
            "HL7 messages by status, and FHIR PUT and DELETE requests as accepted or refused.",
            ["protocol", "status"],
            registry=self.collectors,
        )

    def record_request(self, method: str, route: str, status: int, seconds: float) -> None:
        """`route` is the route's pattern, never the path that was sent."""
        self._request_seconds.labels(method if method in _METHODS else "other", route, status).observe(seconds)
        if route == "/fhir/Patient" and method in ("PUT", "DELETE"):
            self._feed_count.labels("fhir", "accepted" if status < 400 else "refused").inc()

    def record_message(self, status: str, seconds: float) -> None:
        """Counts an HL7 message."""
        self._message_seconds.observe(seconds)
        self._feed_count.labels("hl7v2", status).inc()


class _RegistryCollector(Collector):
    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    def collect(self) -> Iterator[GaugeMetricFamily]:
        with self._registry.reading() as engine:
            figures, oldest_time = self._registry.figures(), get_oldest_entry_time(engine)
        for key, (name, description) in _GAUGES.items():
            yield GaugeMetricFamily(name, description, figures[key])
        age = 0 if oldest_time is None else max(0, time.time() - oldest_time / 1000)
        yield GaugeMetricFamily("samepatient_queue_oldest_entry_age_seconds", "Age of the oldest open entry.", age)


class RequestTimer:
    """ASGI middleware that records each request when its response starts."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def record_and_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path", "other")
                self._metrics.record_request(scope["method"], route, message["status"], time.perf_counter() - started)
            await send(message)

        await self._app(scope, receive, record_and_send)
