import logging

import structlog
from opentelemetry import trace
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from adapters import telemetry
from tests.support.scripted import calls, says
from tests.support.trust import DECLINES, make_trusted


def test_spans_and_logs_cover_a_turn_and_hold_none_of_its_words(brain, shop, model, capfd):
    telemetry.configure(logging.INFO)
    spans = InMemorySpanExporter()
    trace.get_tracer_provider().add_span_processor(SimpleSpanProcessor(spans))
    make_trusted(brain, model).script = [
        DECLINES,
        calls("ask_source", source="shop", question="revenue of Larkspur"),
        says("Larkspur bought nothing."),
    ]
    try:
        shop.ask("revenue of Larkspur alongside its orders")
    finally:
        structlog.reset_defaults()
    logs, finished = capfd.readouterr().err, spans.get_finished_spans()
    assert {"ask", "turn.query", "guard", "source", "model"} <= {span.name for span in finished}
    assert '"operation": "ask"' in logs
    assert "Larkspur" not in logs + "".join(span.to_json() for span in finished)
