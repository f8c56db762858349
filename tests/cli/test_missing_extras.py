"""A command that lacks its extra says so before it writes anything."""

import sys

from click.testing import CliRunner

from onlinew2v.cli.train import train


def test_chinese_without_its_extra_leaves_no_checkpoint(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "rjieba", None)
    (tmp_path / "a.txt").write_text("我爱北京\n")
    result = CliRunner().invoke(train, ["a.txt", "-m", "m.w2v", "--tokenizer", "chinese"])
    assert ".[chinese]" in str(result.exception)
    assert not (tmp_path / "m.w2v").exists()
