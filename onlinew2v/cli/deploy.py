"""The commands for vectors in production."""

import dataclasses
import ipaddress
import json
import socket
from pathlib import Path
from typing import Any

import click

from onlinew2v import evaluate
from onlinew2v.cli.display import logger
from onlinew2v.cli.options import (
    EXISTING_FILE,
    INTERVAL,
    POSITIVE,
    SECONDS,
    argument_options,
    open_vectors,
)
from onlinew2v.cli.wording import printable
from onlinew2v.evaluate.projection import visible
from onlinew2v.extras import require
from onlinew2v.stream import forgetting
from onlinew2v.vectors.published import control
lazy from onlinew2v.serve.app import TOKEN_VARIABLE, create_app, token_from_environment

UNSTABLE = 3


def _listed(words: list[str], limit: int = 5) -> str:
    return ", ".join(map(visible, words[:limit])) + ", ..." * (len(words) > limit)


@click.command()
@click.argument("old")
@click.argument("new")
@argument_options("evaluate/drift.py", "drift", top=POSITIVE, words=POSITIVE)
@click.option("--max-drift", type=float, help=f"Exit with {UNSTABLE} if worst drift is above this.")
@click.option(
    "--min-stability", type=float, help=f"Exit with {UNSTABLE} if stability is below this."
)
@click.option("--json", "as_json", is_flag=True, help="For programs.")
def drift(old: str, new: str, top: int, words: int, as_json: bool, **bounds: Any) -> None:
    """Show what has changed from OLD to NEW. DIR@7 is version 7 of a published folder."""
    is_bounded = any(bound is not None for bound in bounds.values())
    gate = evaluate.DriftGate(**bounds) if is_bounded else None
    report = evaluate.drift(open_vectors(old), open_vectors(new), words=words, top=top)
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(report), indent=2))
    else:
        click.echo(
            f"stability {report.stability:.4f} over {report.compared:,} words"
            f" ({report.aligned_stability:.4f} after rotation);"
            f" worst drift {report.worst_drift:.4f}"
        )
        for title, listed in (("gained", report.gained), ("lost", report.lost)):
            click.echo(f"{title} {len(listed):,} words{': ' * bool(listed)}{_listed(listed, 10)}")
        for move in report.moved:
            click.echo(f"\n{visible(move.word)} (drift {move.drift:.3f}, cosine {move.cosine:.3f})")
            click.echo(f"  before: {_listed(move.before)}\n  after:  {_listed(move.after)}")
    if gate is not None and (reason := gate.verdict(report.worst_drift, report.stability)):
        click.echo(f"error: {reason}", err=True)
        raise click.exceptions.Exit(UNSTABLE)


def _is_loopback(host: str) -> bool:
    try:
        places = socket.getaddrinfo(host, None) if host else []
    except OSError, UnicodeError:
        raise click.BadParameter(f"{host!r} is not a known host", param_hint="--host") from None
    return bool(places) and all(ipaddress.ip_address(place[4][0]).is_loopback for place in places)


@click.command()
@click.argument("directory", type=click.Path(file_okay=False))
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option("--pin", type=POSITIVE, metavar="VERSION", help="Stay at this version.")
@click.option("--allow-anonymous", is_flag=True, help="Serve beyond loopback without a token.")
@argument_options("vectors/versions.py", "Versioned.open", mapped=bool)
def serve(
    directory: str, host: str, port: int, pin: int | None, allow_anonymous: bool, mapped: bool
) -> None:
    """Answer HTTP queries from the vectors published in DIRECTORY, following its live version.

    If ONLINEW2V_TOKEN is set, requests must carry it as a bearer token.
    """
    if not (token_from_environment() or allow_anonymous or _is_loopback(host)):
        raise click.UsageError(
            f"anyone who can reach {host or 'this machine'} could read the vectors; set"
            f" {TOKEN_VARIABLE} to a secret, or pass --allow-anonymous"
        )
    app = create_app(directory, pin, mapped=mapped)
    require("uvicorn", "serve").run(app, host=host, port=port, access_log=False)


@click.command()
@click.argument("directory")
@click.argument("version", type=POSITIVE, required=False)
@click.option("--ago", type=SECONDS, help="Go to what was live this long ago, such as 10m or 2h.")
def rollback(directory: str, version: int | None, ago: float | None) -> None:
    """Make an earlier VERSION live, and keep it live until `promote`. Training goes on.

    By default it is the version that was live before. `info DIRECTORY` lists them.
    """
    live = control.rollback(directory, version, ago=ago)
    click.echo(f"version {live} is live, and stays live until `onlinew2v promote`")


@click.command()
@click.argument("directory")
@click.argument("version", type=POSITIVE, required=False)
def promote(directory: str, version: int | None) -> None:
    """Make VERSION live, by default the newest, whatever the gates said; and end any rollback."""
    live = control.promote(directory, version)
    click.echo(f"version {live} is live, and new versions that pass the gates will follow it")


@click.command()
@click.argument("model", type=EXISTING_FILE)
@click.argument("words", nargs=-1, required=True)
@argument_options("stream/forgetting.py", "forget", forever=bool, timeout=INTERVAL)
@click.option(
    "--publish",
    type=click.Path(file_okay=False),
    multiple=True,
    help="Also reach this published folder, which the checkpoint may not remember.",
)
def forget(model: Path, words: tuple[str, ...], **options: Any) -> None:
    """Remove WORDS from the checkpoint MODEL and from its servers, with or without a trainer.

    No rollback brings them back.
    """
    outcome = forgetting.forget(model, words, **options)
    if unknown := [words[place] for place in outcome.unknown]:
        logger.warning("not in the vocabulary: %s", _listed(unknown, 20))
    for reason in outcome.skipped:
        logger.warning("%s, so it is left alone", reason)
    if not outcome.folders:
        logger.warning("no published folder was reached; if there is one, name it with --publish")
    click.echo(printable(f"{model} has lost {outcome.removed:,} of its words"))
    for folder in outcome.folders:
        click.echo(printable(f"{folder} hides the words in all its versions"))
