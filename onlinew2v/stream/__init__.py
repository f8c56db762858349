"""Learn from files, pipes, Kafka or your own source, each record exactly once.

A `Session` holds a model and runs the loop. Each `Source` gives records and a position, and its
`RecordFormat` says how they are decoded, filtered and grouped on their way to the model.
"""

import importlib
from typing import TYPE_CHECKING, Any

from onlinew2v.errors import ModelInUseError, SourceError
from onlinew2v.stream.forgetting import forget
from onlinew2v.stream.records.formats import RecordFormat
from onlinew2v.stream.sources.base import PartitionedSource, Source
from onlinew2v.stream.sources.health import Health
from onlinew2v.stream.sources.kafka import KafkaSource
from onlinew2v.stream.status import SourceStatus

if TYPE_CHECKING:
    from onlinew2v.stream.events import group_events
    from onlinew2v.stream.progress import Progress
    from onlinew2v.stream.session import Session
    from onlinew2v.stream.sources.files import FileSource
    from onlinew2v.stream.sources.pipe import PipeSource

__all__ = [
    "FileSource",
    "Health",
    "KafkaSource",
    "ModelInUseError",
    "PartitionedSource",
    "PipeSource",
    "Progress",
    "RecordFormat",
    "Session",
    "Source",
    "SourceError",
    "SourceStatus",
    "forget",
    "group_events",
]

# Imported on first use, so that the command line can read the options' help without Numba.
_LAZY = {
    "FileSource": "sources.files",
    "PipeSource": "sources.pipe",
    "Progress": "progress",
    "Session": "session",
    "group_events": "events",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return __all__
