"""Learn from files, pipes, Kafka or your own source, each record exactly once."""

from onlinew2v.errors import ModelInUseError, SourceError
from onlinew2v.stream.files import FileSource
from onlinew2v.stream.kafka import KafkaSource
from onlinew2v.stream.pipe import PipeSource
from onlinew2v.stream.records import RecordFormat
from onlinew2v.stream.session import Progress, Session
from onlinew2v.stream.source import Source

__all__ = [
    "FileSource",
    "KafkaSource",
    "ModelInUseError",
    "PipeSource",
    "Progress",
    "RecordFormat",
    "Session",
    "Source",
    "SourceError",
]
