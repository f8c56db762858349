"""The `onlinew2v` command."""

import atexit
import difflib
import gc
import logging
import os
import sys
import warnings

import click

from onlinew2v import __version__
from onlinew2v.cli import demo, deploy, export, info, inspect, plot, score, train
from onlinew2v.cli.compile import compile_kernels
from onlinew2v.cli.display import LogHandler, logger
from onlinew2v.cli.wording import printable, with_flags
from onlinew2v.errors import Word2VecError


@click.group(
    commands=[
        train.train,
        inspect.similar,
        inspect.evaluate,
        score.score,
        info.info,
        export.export,
        plot.plot,
        deploy.drift,
        deploy.serve,
        deploy.rollback,
        deploy.promote,
        deploy.forget,
        compile_kernels,
        demo.demo,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="onlinew2v")
def cli() -> None:
    """Learn word vectors from a stream that never ends.

    Every option can come from the environment: --max-drift from ONLINEW2V_MAX_DRIFT, or for one
    command alone from ONLINEW2V_TRAIN_MAX_DRIFT. Times take s, m, h or d, and sizes MB or GiB.
    """
    # A bound that is misspelt would otherwise be no bound at all.
    for name in os.environ.keys() - _VARIABLES:
        if name.startswith(_PREFIX):
            for meant in difflib.get_close_matches(name, _VARIABLES, n=1, cutoff=0.9):
                logger.warning("%s is ignored; did you mean %s?", name, meant)


def _read_options_from_environment() -> set[str]:
    """Give every option its variables, and return all their names."""
    variables = {f"{_PREFIX}TOKEN", f"{_PREFIX}CACHE"}
    for command in cli.commands.values():
        for option in command.params:
            if isinstance(option, click.Option):
                flag = max(option.opts, key=len).lstrip("-")
                names = f"{_PREFIX}{command.name}_{flag}", f"{_PREFIX}{flag}"
                option.envvar = [name.upper().replace("-", "_") for name in names]
                variables.update(option.envvar)
    return variables


def _origin(error: click.ClickException) -> str:
    """Names the variable that a bad value came from, since the user did not type it."""
    option, context = getattr(error, "param", None), getattr(error, "ctx", None)
    if option is None or context is None or not option.envvar:
        return ""
    if context.get_parameter_source(option.name) == click.core.ParameterSource.COMMANDLINE:
        return ""
    return next((f" (from {name})" for name in option.envvar if os.environ.get(name)), "")


_PREFIX = "ONLINEW2V_"
_VARIABLES = _read_options_from_environment()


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
    # Python would spend a third of a second on freeing Numba's objects as it exits.
    atexit.register(gc.freeze)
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
        message, status = error.format_message() + _origin(error), error.exit_code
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
