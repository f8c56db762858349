import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT
from llvmlite import binding

import onlinew2v

TESTS = ROOT / "tests"
CODE_LENGTHS = """
import numpy as np
from onlinew2v.core.parts import rebuild
order, pairs = np.arange(2, dtype=np.int32), np.zeros(4, np.int32)
print(rebuild._huffman_cost(np.array([1.0, 2, 0, 0]), order, pairs))
"""
KEY_OF_A = """
from onlinew2v import Word2Vec
from onlinew2v.core.machine import progress
progress.SECONDS_BETWEEN_NOTICES = 0
trainer = Word2Vec()._trainer
trainer.find(["a"])
print(trainer.job.batch.keys[0])
"""


def python(code, folder, **environment):
    result = subprocess.run(
        [sys.executable, "-c", code],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    return result


def copy_of_package(folder):
    shutil.copytree(
        Path(onlinew2v.__file__).parent,
        folder / "onlinew2v",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    return folder / "onlinew2v"


def test_core_with_bounds_checks_and_eight_lanes(tmp_path):
    features = binding.get_host_cpu_features().flatten().replace("+avx512", "-avx512")
    environment = {
        "NUMBA_BOUNDSCHECK": "1",
        "NUMBA_CPU_FEATURES": features,
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    names = (
        "core/update",
        "core/parts/test_pairs.py",
        "core/parts/test_tree.py",
        "core/passes/test_phrasing.py",
        "test_invariants.py",
        "text/test_rules.py",
        "engine/test_hogwild.py",
        "engine/test_editing.py",
        "engine/test_merging.py",
        "engine/test_refitting.py",
    )
    files = [str(TESTS / name) for name in names]
    check = f"""
import numpy as np, pytest
from onlinew2v import Word2Vec
model = Word2Vec()
with pytest.raises(IndexError):
    model._store.vectors(np.array([1 << 20]))
options = ["-x", "-n", "0", "-p", "no:cacheprovider", "-k", "not million"]
raise SystemExit(pytest.main([*options, *{files}]))
"""
    result = subprocess.run(
        [sys.executable, "-c", check], env=os.environ | environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_cache_is_used_until_any_core_file_changes(tmp_path):
    hashing = copy_of_package(tmp_path) / "core" / "machine" / "hashing.py"
    own = dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"), str(tmp_path / "cache"))
    first, second = python(KEY_OF_A, tmp_path, **own), python(KEY_OF_A, tmp_path, **own)
    assert "compiling" in first.stderr
    assert (second.stdout, second.stderr) == (first.stdout, "")
    hashing.write_text(hashing.read_text().replace("0x94D049BB133111EB", "0x94D049BB133111ED"))
    assert python(KEY_OF_A, tmp_path, **own).stdout != first.stdout


def test_a_brief_compilation_is_silent_and_a_slow_one_says_how_far_it_is(tmp_path):
    def notices(seconds):
        code = f"""
from onlinew2v.core.machine import cache, progress
cache._folders, progress.SECONDS_BETWEEN_NOTICES = list, {seconds}
from onlinew2v.core.passes import upkeep
upkeep.decay.compiled
"""
        return [
            int(share)
            for share in re.findall(r"(\d+)% of it is done", python(code, tmp_path).stderr)
        ]

    assert notices(1000) == []
    shares = notices(0)
    assert shares == sorted(shares)
    assert shares[0] < shares[-2] < shares[-1] == 100


@pytest.mark.skipif(os.process_cpu_count() == 1, reason="there is no core to spare")
def test_kernels_that_were_compiled_aside_are_found(tmp_path):
    code = """
import time
from onlinew2v.cli.compile import compiling_aside
from onlinew2v.core.machine import narrow
assert not narrow.read_rows.stored_at()
with compiling_aside("machine.narrow.read_rows"):
    deadline = time.monotonic() + 120
    while not narrow.read_rows.stored_at():
        assert time.monotonic() < deadline
        time.sleep(0.05)
print(narrow.write_rows.stored_at())
"""
    copy_of_package(tmp_path)
    assert python(code, tmp_path, XDG_CACHE_HOME=str(tmp_path)).stdout == "None\n"


def test_runs_where_no_cache_folder_is_writable(tmp_path):
    # Files where the folders would be stop even root from making them.
    (copy_of_package(tmp_path) / "core" / "machine" / "__pycache__").touch()
    (tmp_path / "home").touch()
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(tmp_path / "home"))
    assert python(CODE_LENGTHS, tmp_path, **nowhere).stdout == "3.0\n"
    assert not list(tmp_path.rglob("*.code"))


def test_hash_seed_does_not_matter():
    code = """
import hashlib
from helpers import *
model = trained(churning_sentences(300), max_vocab_size=20, subwords=(2, 3))
print(hashlib.sha256(state_of(model)).hexdigest())
"""
    assert (
        python(code, TESTS, PYTHONHASHSEED="1").stdout
        == python(code, TESTS, PYTHONHASHSEED="2").stdout
    )


def test_serving_imports_neither_numba_nor_river(tmp_path, topics):
    topics.publish(tmp_path)
    code = """
import sys, onlinew2v.cli.main, onlinew2v.serve
wv = onlinew2v.WordVectors.open(".")
wv.refresh(), wv.most_similar("a1"), wv.embed("A1 b2")
print({"numba", "river"} & set(sys.modules))
"""
    assert python(code, tmp_path).stdout == "set()\n"
