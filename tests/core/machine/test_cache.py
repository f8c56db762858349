"""Whatever state the cache of compiled code is in, the code that runs is the right code."""

import os
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT

PROBE = """
from onlinew2v.core.machine.jit import entry
from onlinew2v.core.machine.simd import LANES


@entry
def answer(offset: int) -> int:
    return offset + 100 * LANES + 1
"""
PROGRAM = """
import resource, signal, sys
from onlinew2v.core.parts.probe import answer
if "full" in sys.argv:
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
print(answer(0), "loaded" if answer._dispatcher.stats.cache_hits else "compiled")
"""


@pytest.fixture
def package(tmp_path):
    copy = tmp_path / "onlinew2v"
    shutil.copytree(ROOT / "onlinew2v", copy, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "core" / "parts" / "probe.py").write_text(PROBE)
    return copy


def answer(package, *arguments, **environment):
    """The probe's result, and whether it was loaded or compiled."""
    folders = {"NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": str(package.parent / "user")}
    result = subprocess.run(
        [sys.executable, "-B", "-c", PROGRAM, *arguments],
        cwd=package.parent,
        env=os.environ | folders | environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    number, how = result.stdout.split()
    return int(number), how


def test_a_change_is_never_missed_because_the_disk_was_full(package):
    before, _ = answer(package)
    (package / "core" / "parts" / "probe.py").write_text(PROBE.replace("LANES + 1", "LANES + 2"))
    assert answer(package, "full") == (before + 1, "compiled")
    assert answer(package) == (before + 1, "compiled")


def test_a_damaged_file_is_compiled_again_and_one_in_an_image_is_used(package):
    number, _ = answer(package)
    (stored,) = package.rglob("*.code")
    stored.write_bytes(b"")
    assert answer(package) == (number, "compiled")
    # Another folder would be written to, so this one is only read.
    assert answer(package, NUMBA_CACHE_DIR=str(package.parent / "volume")) == (number, "loaded")


def test_generic_code_has_the_same_lanes_on_every_cpu(package):
    answer(package)
    assert answer(package, NUMBA_CPU_NAME="generic") == (801, "compiled")
