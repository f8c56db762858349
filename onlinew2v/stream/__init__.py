"""Learn from files, pipes, Kafka or your own source, each record exactly once."""

from onlinew2v.errors import ModelInUseError, SourceError
from onlinew2v.stream.progress import Progress
from onlinew2v.stream.records.formats import RecordFormat
from onlinew2v.stream.session import Session
from onlinew2v.stream.sources.base import PartitionedSource, Source
from onlinew2v.stream.sources.files import FileSource
from onlinew2v.stream.sources.health import Health
from onlinew2v.stream.sources.kafka import KafkaSource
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
]
