"""`export` writes to standard output as a shell's user expects."""

import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from helpers import run, trained

from onlinew2v import SettingsError
from onlinew2v.cli.export import export
from onlinew2v.evaluate import toy_vectors


@pytest.fixture(autouse=True)
def _vectors(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toy_vectors().save_word2vec_format("toy.vec")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no /dev/stdout")
@pytest.mark.parametrize("output", ["-", "link"])
def test_standard_output_is_appended_to(output):
    Path("link").symlink_to("/dev/fd/1")
    Path("log").write_text("kept\n")
    with open("log", "ab") as log:
        command = [sys.executable, "-m", "onlinew2v", "export", "toy.vec", output]
        subprocess.run(command, stdout=log, check=True)
    assert Path("log").read_text() == "kept\n" + Path("toy.vec").read_text()
    assert not Path("-").exists()


def test_a_dash_is_never_the_name_of_a_file():
    result = CliRunner().invoke(export, ["toy.vec", "-", "--format", "projector"])
    assert "writes a folder" in result.output
    with pytest.raises(SettingsError, match="name of a file"):
        trained([["a", "b"]]).save("-")
    assert not Path("-").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no /dev/stdin")
@pytest.mark.parametrize("header", ["", "1000 2\n"])
def test_vectors_from_a_pipe_are_read_whole(header):
    rows = "".join(f"word{i} 0.5 {i}.25\n" for i in range(1000))
    exported = run("export", "/dev/stdin", "-", input=header + rows).stdout
    assert exported.split()[2::3] == rows.split()[::3]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no /dev/stdin")
def test_a_checkpoint_from_a_pipe_is_refused():
    assert "is a pipe" in run("info", "/dev/stdin", input="", status=1).stderr
