"""Learn from files, pipes, Kafka or your own source, each record exactly once.

A `Session` holds a model and runs the loop. Each `Source` gives records and a position, and its
`RecordFormat` says how they are decoded, filtered and grouped on their way to the model.
"""

from onlinew2v.errors import ModelInUseError, SourceError
from onlinew2v.stream.forgetting import forget
from onlinew2v.stream.records.formats import RecordFormat
from onlinew2v.stream.sources.base import PartitionedSource, Source
from onlinew2v.stream.sources.health import Health
from onlinew2v.stream.sources.kafka import KafkaSource
from onlinew2v.stream.status import SourceStatus

# Lazy, so that the command line can read the options' help without Numba.
lazy from onlinew2v.stream.events import group_events
lazy from onlinew2v.stream.progress import Progress
lazy from onlinew2v.stream.session import Session
lazy from onlinew2v.stream.sources.files import FileSource
lazy from onlinew2v.stream.sources.pipe import PipeSource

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
