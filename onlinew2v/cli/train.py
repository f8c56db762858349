"""`onlinew2v train`."""

import contextlib
from pathlib import Path
from typing import Any

import click

from onlinew2v.cli.display import StatusLine, describe, logger
from onlinew2v.cli.options import EXISTING_FILE, NEW_FILE, POSITIVE, given, setting_options
from onlinew2v.cli.sources import open_sources, source_options
from onlinew2v.extras import require
from onlinew2v.settings import NAMES

_SECONDS = click.FloatRange(min=0, min_open=True)


@click.command()
@click.argument("sources", nargs=-1, required=True)
@click.option(
    "--model", "-m", required=True, type=NEW_FILE, help="The checkpoint; resumed if it exists."
)
@source_options
@click.option(
    "--checkpoint-every", type=_SECONDS, default=60.0, show_default=True, metavar="SECONDS"
)
@click.option(
    "--checkpoint-tokens", type=POSITIVE, metavar="TOKENS", help="Also save after this many."
)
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
    ours = filter(None, (options["model"], options["curve"], options["curve_plot"]))
    opened = open_sources(sources, options, exclude=ours)
    arguments = given({name: options[name] for name in NAMES})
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
