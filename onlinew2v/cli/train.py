"""`onlinew2v train`."""

import contextlib
import os
import urllib.parse
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from onlinew2v.cli.display import StatusLine, describe, logger
from onlinew2v.cli.options import EXISTING_FILE, NEW_FILE, POSITIVE, given, setting_options
from onlinew2v.extras import require
from onlinew2v.settings import NAMES

if TYPE_CHECKING:
    from onlinew2v.stream import Source

_SECONDS = click.FloatRange(min=0, min_open=True)


def _kafka_source(urls: list[str], options: dict[str, Any], **common: Any) -> "Source":
    from onlinew2v.stream.kafka import KafkaSource, read_properties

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


def _sources(names: tuple[str, ...], options: dict[str, Any]) -> list["Source"]:
    from onlinew2v.stream import FileSource, PipeSource, RecordFormat

    format = RecordFormat(
        options["format"],
        options["field"] or options["on"],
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
    ours = filter(None, (options["model"], options["curve"], options["curve_plot"]))
    sources: list[Source] = [FileSource(*files, exclude=ours, **common)] if files else []
    sources += [PipeSource(name, **common) for name in dict.fromkeys(pipes)]
    return sources + ([_kafka_source(urls, options, **common)] if urls else [])


@click.command()
@click.argument("sources", nargs=-1, required=True)
@click.option(
    "--model", "-m", required=True, type=NEW_FILE, help="The checkpoint; resumed if it exists."
)
@click.option("--follow", "-f", is_flag=True, help="Keep waiting for more, until stopped.")
@click.option("--field", help="The JSON field (dotted) or the CSV column that holds the text.")
@click.option(
    "--format", type=click.Choice(["lines", "jsonl", "csv"]), help="By default, told by the suffix."
)
@click.option("--encoding", help="Of the records.  [default: utf-8]")
@click.option("--skip-bad", is_flag=True, help="Skip bad records, as --follow always does.")
@click.option(
    "--max-bad",
    type=POSITIVE,
    default=10_000,
    show_default=True,
    help="Stop after this many bad records in a row.",
)
@click.option(
    "--max-record-bytes",
    type=click.IntRange(1, 1 << 27),
    default=1 << 27,
    show_default=True,
    help="A longer record is bad.",
)
@click.option(
    "--checkpoint-every", type=_SECONDS, default=60.0, show_default=True, metavar="SECONDS"
)
@click.option(
    "--checkpoint-tokens", type=POSITIVE, metavar="TOKENS", help="Also save after this many."
)
@click.option(
    "--start",
    default="earliest",
    show_default=True,
    help="Where a new Kafka topic begins: earliest, latest or an ISO time.",
)
@click.option("--kafka-config", type=EXISTING_FILE, help="librdkafka properties, for TLS and SASL.")
@click.option("--accept-gap", is_flag=True, help="Go on although Kafka has lost unread messages.")
@click.option(
    "--from-vectors",
    type=EXISTING_FILE,
    help="Start a new model from a word2vec, GloVe or .vec file.",
)
@click.option(
    "--publish",
    type=click.Path(file_okay=False, path_type=Path),
    help="Publish vectors to this folder.",
)
@click.option("--publish-every", type=_SECONDS, default=5.0, show_default=True, metavar="SECONDS")
@click.option(
    "--evaluate",
    type=EXISTING_FILE,
    multiple=True,
    help="Score this similarity or analogy file while training.",
)
@click.option(
    "--evaluate-every", type=POSITIVE, default=1_000_000, show_default=True, metavar="TOKENS"
)
@click.option("--curve", type=NEW_FILE, help="Write the scores to this CSV file.")
@click.option("--curve-plot", type=NEW_FILE, help="Draw the scores in this image.")
@click.option("--metrics-port", type=click.IntRange(0, 65535), help="Serve Prometheus metrics.")
@click.option("--metrics-host", default="127.0.0.1", show_default=True)
@click.option("--scheduler", metavar="ADDRESS", help="Train on this Dask cluster.")
@setting_options
def train(sources: tuple[str, ...], **options: Any) -> None:
    """Learn from SOURCES: files, globs, folders, - for standard input, or kafka://HOST:PORT/TOPIC.

    Running the same command again learns only what is new. Ctrl-C saves and stops.
    """
    from onlinew2v.evaluate.curve import LearningCurve
    from onlinew2v.stream import Progress, Session
    from onlinew2v.stream.metrics import Metrics

    if (options["curve"] or options["curve_plot"]) and not options["evaluate"]:
        raise click.UsageError("a learning curve needs at least one --evaluate file")
    opened, arguments = _sources(sources, options), given({name: options[name] for name in NAMES})
    with contextlib.ExitStack() as stack:
        session = stack.enter_context(
            Session(options["model"], warm_start=options["from_vectors"], **arguments)
        )
        tokens = session.model.stats.tokens
        if session.resumed:
            logger.info("resuming %s after %s tokens", options["model"], f"{tokens:,}")
        curve = LearningCurve(
            session.model.wv,
            options["evaluate"],
            options["evaluate_every"],
            tokens=tokens,
            table=options["curve"],
            plot=options["curve_plot"],
        )
        observers: list[Any] = [StatusLine()]
        stack.callback(StatusLine.clear)
        if options["metrics_port"] is not None:
            observers.append(
                stack.enter_context(
                    contextlib.closing(Metrics(options["metrics_port"], options["metrics_host"]))
                )
            )
            logger.info(
                "metrics at http://%s:%d/metrics", options["metrics_host"], observers[-1].port
            )
        client = (
            stack.enter_context(require("distributed", "dask").Client(options["scheduler"]))
            if options["scheduler"]
            else None
        )

        def report(progress: Progress) -> None:
            for observer in observers:
                observer(progress)

        passed_on = [
            "checkpoint_every",
            "checkpoint_tokens",
            "publish",
            "publish_every",
            "skip_bad",
            "max_bad",
        ]
        final = session.learn(
            *opened,
            client=client,
            on_progress=report,
            on_step=curve,
            **{name: options[name] for name in passed_on},
        )
        curve.measure(final.stats.tokens)
    logger.info(
        "learned %s new tokens in %.1f s; %s holds %s",
        f"{final.new_tokens:,}",
        final.seconds,
        options["model"],
        describe(final),
    )
    if final.stats.tokens and not final.stats.vocab_size:
        logger.warning(
            "no word has yet occurred %d times (see --min-count)", session.model.min_count
        )
