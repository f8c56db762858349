"""`onlinew2v train`."""

import contextlib
import inspect
from typing import Any

import click

from onlinew2v.cli.display import StatusLine, describe, logger
from onlinew2v.cli.options import (
    BYTES,
    EXISTING_FILE,
    INTERVAL,
    NEW_FILE,
    POSITIVE,
    SECONDS,
    argument_options,
    given,
    setting_options,
)
from onlinew2v.cli.sources import open_sources, source_options
from onlinew2v.evaluate import BenchmarkGate, DriftGate
from onlinew2v.extras import require
from onlinew2v.settings import NAMES
lazy from onlinew2v.evaluate.curve import LearningCurve
lazy from onlinew2v.stream import Progress, Session
lazy from onlinew2v.stream.metrics import Metrics

_LEARN, _GATES = ("stream/session.py", "Session.learn"), "evaluate/gates.py"


def _gates(options: dict[str, Any]) -> list[Any]:
    gates: list[Any] = []
    if bounds := given({name: options[name] for name in ("max_drift", "min_stability")}):
        gates.append(DriftGate(**bounds))
    if options["benchmark"] is not None:
        gates.append(BenchmarkGate(options["benchmark"], options["max_drop"]))
    elif given({"max_drop": None}):
        raise click.UsageError("--max-drop needs a --benchmark file")
    return gates


@click.command()
@click.argument("sources", nargs=-1, required=True)
@click.option(
    "--model", "-m", required=True, type=NEW_FILE, help="The checkpoint; resumed if it exists."
)
@source_options
@argument_options(
    *_LEARN, skip_bad=bool, max_bad=POSITIVE, checkpoint_every=INTERVAL, checkpoint_tokens=POSITIVE
)
@click.option(
    "--from-vectors",
    type=EXISTING_FILE,
    help="Start a new model from a word2vec, GloVe or .vec file.",
)
@argument_options(*_LEARN, publish=click.Path(file_okay=False), publish_every=INTERVAL)
@argument_options(
    "model.py", "Word2Vec.publish", keep=POSITIVE, keep_for=SECONDS, keep_bytes=BYTES, replace=bool
)
@argument_options(_GATES, "DriftGate.__init__", max_drift=float, min_stability=float)
@argument_options(_GATES, "BenchmarkGate.__init__", benchmark=EXISTING_FILE, max_drop=float)
@click.option(
    "--evaluate",
    type=EXISTING_FILE,
    multiple=True,
    help="Score this similarity or analogy file while training.",
)
@click.option(
    "--evaluate-every",
    type=POSITIVE,
    default=1_000_000,
    show_default=True,
    metavar="TOKENS",
    help="Tokens between scores.",
)
@click.option("--curve", type=NEW_FILE, help="Write the scores to this CSV file.")
@click.option("--curve-plot", type=NEW_FILE, help="Draw the scores in this image.")
@click.option("--metrics-port", type=click.IntRange(0, 65535), help="Serve Prometheus metrics.")
@click.option(
    "--metrics-host", default="127.0.0.1", show_default=True, help="The address for the metrics."
)
@click.option("--scheduler", metavar="ADDRESS", help="Train on this Dask cluster.")
@setting_options
def train(sources: tuple[str, ...], **options: Any) -> None:
    """Learn from SOURCES: files, globs, folders, - for standard input, or kafka://HOST:PORT/TOPIC.

    Running the same command again learns only what is new. Ctrl-C saves and stops.
    """
    if (options["curve"] or options["curve_plot"]) and not options["evaluate"]:
        raise click.UsageError("a learning curve needs at least one --evaluate file")
    ours = filter(None, (options["model"], options["curve"], options["curve_plot"]))
    opened = open_sources(sources, options, exclude=ours)
    arguments = given({name: options[name] for name in NAMES})
    if arguments.get("tokenizer") == "chinese":  # Before a checkpoint is written with it.
        require("rjieba", "chinese")
    gates = _gates(options)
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

        passed_on = options.keys() & inspect.signature(session.learn).parameters
        final = session.learn(
            *opened,
            gates=gates,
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
