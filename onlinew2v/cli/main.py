"""The `onlinew2v` command."""

import logging
import sys
import warnings

import click

from onlinew2v import __version__
from onlinew2v.cli import demo, deploy, export, info, inspect, plot, train
from onlinew2v.cli.display import LogHandler, logger
from onlinew2v.cli.wording import printable, with_flags
from onlinew2v.errors import Word2VecError


@click.group(
    commands=[
        train.train,
        inspect.similar,
        inspect.evaluate,
        info.info,
        export.export,
        plot.plot,
        deploy.drift,
        deploy.serve,
        demo.demo,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="onlinew2v")
def cli() -> None:
    """Learn word vectors from a stream that never ends."""


# Where an argument's name is not its flag's.
_OTHER_NAMES = {
    "kind": "--format",
    "max_bytes": "--max-record-bytes",
    "warm_start": "--from-vectors",
}


def _worded(message: str) -> str:
    flags = {
        parameter.name or "": max(parameter.opts, key=len)
        for command in cli.commands.values()
        for parameter in command.params
        if isinstance(parameter, click.Option)
    }
    return printable(with_flags(message, flags | _OTHER_NAMES))


def _reword(record: logging.LogRecord) -> bool:
    record.msg, record.args = _worded(record.getMessage()), None
    return True


def main() -> None:
    logger.addFilter(_reword)
    logger.addHandler(LogHandler())
    logger.setLevel(logging.INFO)
    warnings.showwarning = lambda message, *_, **__: logger.warning("%s", message)
    try:
        sys.exit(cli.main(prog_name="onlinew2v", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.ClickException as error:
        message, status = error.format_message(), error.exit_code
    except click.Abort:
        message, status = "interrupted", 130
    except Word2VecError as error:
        message, status = str(error), 1
    except OSError as error:
        message, status = f"{error.filename}: {error.strerror}" if error.filename else str(error), 1
    except MemoryError:
        message, status = "out of memory; lower --max-vocab-size or --vector-size", 1
    click.echo(f"error: {_worded(message)}", err=True)
    sys.exit(status)
