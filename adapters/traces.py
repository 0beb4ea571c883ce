"""OpenTelemetry traces. Nothing is loaded or sent unless the standard variables name a collector."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from opentelemetry.trace import Tracer

log = logging.getLogger(__name__)

_COLLECTOR = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")


def span(name: str, carrier: Mapping[str, Any], facts: Mapping[str, str]) -> AbstractContextManager[None]:
    """`carrier` may name a parent. `facts` is read when the span ends."""
    return _span(tracer, name, carrier, facts) if (tracer := _tracer()) else nullcontext()


@contextmanager
def _span(tracer: "Tracer", name: str, carrier: Mapping[str, Any], facts: Mapping[str, str]) -> Iterator[None]:
    from opentelemetry.trace import SpanKind
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    parent = TraceContextTextMapPropagator().extract({"traceparent": str(carrier.get("traceparent"))})
    started = tracer.start_span(name, parent, SpanKind.SERVER)
    try:
        yield
    finally:
        started.set_attributes({f"holdgate.{key}": value for key, value in facts.items()})
        started.end()


@cache
def _tracer() -> "Tracer | None":
    if not any(map(os.environ.get, _COLLECTOR)):
        return None
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError:
        log.warning('A trace collector is named, but nothing is sent: Holdgate was installed without "[traces]".')
        return None
    provider = TracerProvider(resource=Resource.create({"service.name": os.getenv("OTEL_SERVICE_NAME", "holdgate")}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    return provider.get_tracer("holdgate")
