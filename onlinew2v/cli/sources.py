"""The flags that describe sources, and the sources that they give."""

import dataclasses
import os
import urllib.parse
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from onlinew2v.cli.docstrings import descriptions
from onlinew2v.cli.options import EXISTING_FILE
from onlinew2v.stream.records.formats import DEFAULT_MAX_RECORD_BYTES, KINDS, RecordFormat
from onlinew2v.stream.sources.base import Source
from onlinew2v.stream.sources.kafka import KafkaSource, read_properties
lazy from onlinew2v.stream import FileSource, PipeSource

Command = Callable[..., Any]

_HELP = descriptions("stream/sources/kafka/source.py", "KafkaSource") | descriptions(
    "stream/records/formats.py", "RecordFormat"
)
_FORMAT_ARGUMENTS = [field.name for field in dataclasses.fields(RecordFormat)]


def _option(argument: str, *flags: str, **settings: Any) -> Callable[[Command], Command]:
    """The flag for an argument of `RecordFormat` or `KafkaSource`, with that argument's help."""
    flags = flags or ("--" + argument.replace("_", "-"),)
    return click.option(*flags, argument, help=_HELP[argument], **settings)


def _conditions(_: Any, __: Any, typed: tuple[str, ...]) -> dict[str, list[str]] | None:
    where: dict[str, list[str]] = {}
    for condition in filter(None, typed):
        name, equals, value = condition.partition("=")
        if not (name and equals) or name[-1] in "!<>~" or value.startswith("="):
            raise click.BadParameter(f"{condition!r} is not FIELD=VALUE")
        where.setdefault(name.strip(), []).append(value.strip())
    return where if typed else None


_READING = [
    _option("follow", "--follow", "-f", is_flag=True),
    _option("field", metavar="FIELD"),
    _option("kind", "--format", type=click.Choice(KINDS)),
    _option("encoding"),
    _option(
        "max_bytes",
        "--max-record-bytes",
        type=click.IntRange(1, DEFAULT_MAX_RECORD_BYTES),
        default=DEFAULT_MAX_RECORD_BYTES,
        show_default=True,
    ),
    _option("where", metavar="FIELD=VALUE", multiple=True, callback=_conditions),
    _option("start", default="earliest", show_default=True),
    _option("config", "--kafka-config", type=EXISTING_FILE),
    _option("schema_registry", metavar="URL"),
    _option("accept_gap", is_flag=True),
]
_GROUPING = [
    _option("group_by", metavar="FIELD"),
    _option("time_field", metavar="FIELD"),
    _option("max_gap", type=click.FloatRange(min=0, min_open=True), metavar="SECONDS"),
    _option("max_length", type=click.IntRange(min=2), metavar="EVENTS"),
    _option("max_open_events", type=click.IntRange(min=2), metavar="EVENTS"),
]


def _with(options: list[Callable[[Command], Command]], command: Command) -> Command:
    for option in reversed(options):
        command = option(command)
    return command


def reading_options(command: Command) -> Command:
    """Add the flags that say how to read sources, record by record."""
    return _with(_READING, command)


def source_options(command: Command) -> Command:
    """Add the flags that say how to read sources and group their events."""
    return _with(_READING + _GROUPING, command)


def _kafka_source(urls: list[str], options: dict[str, Any], **common: Any) -> Source:
    if any("@" in url for url in urls):
        raise click.UsageError("put Kafka credentials in --kafka-config, not in the address")
    places = [url.removeprefix("kafka://").partition("/") for url in urls]
    if not all(brokers and topics for brokers, _, topics in places):
        raise click.UsageError("a Kafka source is kafka://HOST:PORT/TOPIC")
    if len({brokers for brokers, _, _ in places}) > 1:
        raise click.UsageError("all Kafka sources must name the same brokers")
    topics = dict.fromkeys(
        topic for _, _, names in places for topic in urllib.parse.unquote(names).split(",")
    )
    config = read_properties(options["config"]) if options["config"] else {}
    return KafkaSource(
        places[0][0],
        *topics,
        start=options["start"],
        accept_gap=options["accept_gap"],
        config=config,
        schema_registry=options["schema_registry"],
        **common,
    )


def open_sources(
    names: tuple[str, ...], options: dict[str, Any], exclude: Iterable[Path] = ()
) -> list[Source]:
    """`options` holds the values of `source_options`. `exclude` names the command's own files."""
    arguments = {name: options[name] for name in _FORMAT_ARGUMENTS if name in options}
    if arguments["field"] is None:
        arguments["field"] = options.get("on")
    format = RecordFormat(**arguments)
    common = {"format": format, "follow": options["follow"]}
    urls = [name for name in names if name.startswith("kafka://")]
    if options["schema_registry"] and not urls:
        raise click.UsageError("--schema-registry is only for Kafka sources")
    pipes = [
        name
        for name in names
        if name == "-"
        or (os.path.exists(name) and not (os.path.isfile(name) or os.path.isdir(name)))
    ]
    files = [name for name in names if name not in urls + pipes]
    sources: list[Source] = [FileSource(*files, exclude=exclude, **common)] if files else []
    sources += [PipeSource(name, **common) for name in dict.fromkeys(pipes)]
    return sources + ([_kafka_source(urls, options, **common)] if urls else [])
