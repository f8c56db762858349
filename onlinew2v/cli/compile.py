"""Compile kernels ahead of need: all with `onlinew2v compile`, or some on a spare core."""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Iterator

import click

lazy from onlinew2v.core.machine.jit import entry, every_entry


@click.command("compile")
def compile_kernels() -> None:
    """Compile every kernel now, so that no later run waits for one.

    Run it while building an image. It takes under a minute, and says where it put the code,
    which suits this kind of CPU only.
    """
    entries, started = every_entry(), time.perf_counter()
    for number, each in enumerate(entries, 1):
        if each.stored_at() is None:
            click.echo(f"compiling kernel {number} of {len(entries)}", err=True)
        _ = each.compiled
        if (stored := each.stored_at()) is None:
            raise click.ClickException(
                "the compiled code could not be stored, as each folder for it is read-only or full;"
                " set NUMBA_CACHE_DIR to another, here and wherever it is to be used"
            )
        folder = stored.parent
    click.echo(
        f"{len(entries)} kernels are ready in {folder} ({time.perf_counter() - started:.0f} s)"
    )


def _missing(names: tuple[str, ...]) -> list[entry[..., object]]:
    starts = tuple(f"onlinew2v.core.{name}" for name in names)
    return [each for each in every_entry() if each.name.startswith(starts) and not each.stored_at()]


@contextlib.contextmanager
def compiling_aside(*names: str) -> Iterator[None]:
    """While the block runs, another process stores the entries whose names start so.

    Numba compiles one at a time within a process. What is not ready in time is compiled here.
    """
    if os.process_cpu_count() == 1 or not _missing(names):
        yield
        return
    command, quiet = [sys.executable, "-P", "-m", __name__, *names], subprocess.DEVNULL
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(command, stdin=quiet, stderr=quiet, env=environment) as child:
        try:
            yield
        finally:
            child.kill()


if __name__ == "__main__":
    for each in _missing(tuple(sys.argv[1:])):
        _ = each.compiled
