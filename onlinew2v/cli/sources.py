"""The flags that describe sources, and the sources that they give."""

import os
import urllib.parse
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from onlinew2v.cli.options import EXISTING_FILE, POSITIVE

if TYPE_CHECKING:
    from onlinew2v.stream import Source

_OPTIONS = [
    click.option("--follow", "-f", is_flag=True, help="Keep waiting for more, until stopped."),
    click.option("--field", help="The JSON field (dotted) or the CSV column that holds the text."),
    click.option(
        "--format",
        type=click.Choice(["lines", "jsonl", "csv", "docker", "cri"]),
        help="By default, told by the suffix.",
    ),
    click.option("--encoding", help="Of the records.  [default: utf-8]"),
    click.option("--skip-bad", is_flag=True, help="Skip bad records, as --follow always does."),
    click.option(
        "--max-bad",
        type=POSITIVE,
        default=10_000,
        show_default=True,
        help="Stop after this many bad records in a row.",
    ),
    click.option(
        "--max-record-bytes",
        type=click.IntRange(1, 1 << 27),
        default=1 << 27,
        show_default=True,
        help="A longer record is bad.",
    ),
    click.option(
        "--start",
        default="earliest",
        show_default=True,
        help="Where a new Kafka topic begins: earliest, latest or an ISO time.",
    ),
    click.option(
        "--kafka-config", type=EXISTING_FILE, help="librdkafka properties, for TLS and SASL."
    ),
    click.option(
        "--accept-gap", is_flag=True, help="Go on although Kafka has lost unread messages."
    ),
]


def source_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def _kafka_source(urls: list[str], options: dict[str, Any], **common: Any) -> "Source":
    from onlinew2v.stream.sources.kafka import KafkaSource, read_properties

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
    config = read_properties(options["kafka_config"]) if options["kafka_config"] else {}
    return KafkaSource(
        places[0][0],
        *topics,
        start=options["start"],
        accept_gap=options["accept_gap"],
        config=config,
        **common,
    )


def open_sources(
    names: tuple[str, ...], options: dict[str, Any], exclude: Iterable[Path]
) -> list["Source"]:
    """`options` holds the values of `source_options`. `exclude` names the command's own files."""
    from onlinew2v.stream import FileSource, PipeSource, RecordFormat

    format = RecordFormat(
        options["format"],
        options["field"] or options.get("on"),
        options["encoding"],
        options["max_record_bytes"],
    )
    common = {"format": format, "follow": options["follow"]}
    urls = [name for name in names if name.startswith("kafka://")]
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
