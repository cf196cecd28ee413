"""Logs one JSON object per line. Records of a reconcile carry the fields of `log_context`."""

import logging
from contextvars import ContextVar

from pythonjsonlogger.json import JsonFormatter

log_context: ContextVar[dict[str, str] | None] = ContextVar("log_context", default=None)

_NOISY_LOGGERS = ("aiohttp.access", "httpx", "kopf.activities", "kopf.objects")


def _add_log_context(record: logging.LogRecord) -> bool:
    record.__dict__.update(log_context.get() or {})
    return True


def configure_logging() -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_add_log_context)
    field_names = {"levelname": "level", "name": "logger", "exc_info": "error"}
    handler.setFormatter(JsonFormatter("%(levelname)s %(name)s %(message)s", rename_fields=field_names, timestamp=True))
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.captureWarnings(True)
    for name in _NOISY_LOGGERS:
        logging.getLogger(name).setLevel(logging.WARNING)
