from click.testing import CliRunner
from helpers import invoke

from onlinew2v.cli.compile import compile_kernels
from onlinew2v.core.machine import cache, jit
from onlinew2v.core.passes import learn, sharing, upkeep


def test_every_entry_is_found_once():
    entries = jit.every_entry()
    assert {learn.learn, sharing.settle, upkeep.decay} <= set(entries)
    assert len({entry.name for entry in entries}) == len(entries)


def test_compile_says_where_the_code_is(monkeypatch):
    monkeypatch.setattr(jit, "every_entry", lambda: [upkeep.decay])
    output = invoke("compile")
    assert str(upkeep.decay.stored_at().parent) in output


def test_compile_fails_if_nothing_is_stored(monkeypatch):
    monkeypatch.setattr(jit, "every_entry", lambda: [upkeep.decay])
    monkeypatch.setattr(cache, "_folders", list)
    result = CliRunner().invoke(compile_kernels)
    assert result.exit_code == 1
    assert "NUMBA_CACHE_DIR" in result.output
