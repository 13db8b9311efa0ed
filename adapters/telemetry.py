"""Logs and spans. Neither holds a prompt, a question, a cell or a secret: only names, ids, counts and times."""

from __future__ import annotations

import logging
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import structlog
from opentelemetry import trace

from domain.errors import BrainError, Unavailable

logger = structlog.get_logger()
tracer = trace.get_tracer("company-brain")


def configure(level: int) -> None:
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider

    trace.set_tracer_provider(TracerProvider(resource=Resource.create({"service.name": "company-brain"})))
    renderer = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    structlog.configure(
        processors=[structlog.processors.add_log_level, structlog.processors.TimeStamper("iso"), renderer],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )
    logging.getLogger("sqlglot").setLevel(logging.CRITICAL)  # it logs the SQL that it cannot parse


@contextmanager
def span(name: str, **attributes: str | int) -> Iterator[None]:
    with tracer.start_as_current_span(
        name, attributes=attributes, record_exception=False, set_status_on_exception=False
    ) as current:
        try:
            yield
        except Exception as error:
            current.set_status(trace.StatusCode.ERROR, type(error).__name__)
            raise


def presentable(error: BaseException) -> BrainError:
    """The error itself if it was meant for people. Any other is logged without its text, which may quote data."""
    if isinstance(error, BrainError):
        return error
    if isinstance(error, OSError) and error.strerror:
        cause = f"{error.strerror} ({error.filename})" if error.filename else error.strerror
        return Unavailable("The system refused: {cause}.", cause=cause)
    if os.environ.get("BRAIN_DEBUG"):
        traceback.print_exception(error)
    frames = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)]
    logger.error("unexpected", kind=type(error).__name__, frames=frames[-6:])
    return Unavailable("Something went wrong inside the brain ({kind}). The log has more.", kind=type(error).__name__)
