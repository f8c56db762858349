"""`onlinew2v compile`."""

import time

import click

lazy from onlinew2v.core.machine.jit import every_entry


@click.command("compile")
def compile_kernels() -> None:
    """Compile every kernel now, so that no later run waits for one.

    Run it while building an image. It takes under a minute, and says where it put the code,
    which suits this kind of CPU only.
    """
    entries, started = every_entry(), time.perf_counter()
    for number, entry in enumerate(entries, 1):
        if entry.stored_at() is None:
            click.echo(f"compiling kernel {number} of {len(entries)}", err=True)
        _ = entry.compiled
        if (stored := entry.stored_at()) is None:
            raise click.ClickException(
                "the compiled code could not be stored, as each folder for it is read-only or full;"
                " set NUMBA_CACHE_DIR to another, here and wherever it is to be used"
            )
        folder = stored.parent
    click.echo(
        f"{len(entries)} kernels are ready in {folder} ({time.perf_counter() - started:.0f} s)"
    )
