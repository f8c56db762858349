"""`export` writes to standard output as a shell's user expects."""

import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from helpers import trained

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
