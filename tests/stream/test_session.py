import errno
import os
import socket
import subprocess
import sys
import time
import urllib.request

import pytest
from helpers import ROOT, counts_of, wait_until

from onlinew2v import SettingsError, Word2Vec, WordVectors
from onlinew2v.stream import FileSource, ModelInUseError, Session, Source
from onlinew2v.stream.metrics import Metrics


class ListSource(Source):
    def __init__(self, items, live=False, fails_at=None):
        self.items, self.live, self.fails_at = items, live, fails_at

    def start(self, position):
        self.done = position or 0

    def read(self):
        if self.done == self.fails_at:
            raise ConnectionError
        return self.items[self.done : self.done + 2] or ([] if self.live else None)

    def advance(self, count):
        self.done += count

    def position(self):
        return self.done


def saved_tokens(folder):
    return (folder / "m.w2v").exists() and Word2Vec.load(folder / "m.w2v").stats.tokens


def test_a_source_of_ones_own_resumes_after_failing(learn):
    items = ["a b", ["c"], b"d", None, "e", "f"]
    with pytest.raises(ConnectionError):
        learn(ListSource(items, fails_at=4))
    assert counts_of(learn(ListSource(items))) == dict.fromkeys("abcdef", 1)


def test_saves_by_tokens(tmp_path, learn):
    seen = []
    learn(
        ListSource(["a b c"] * 10),
        checkpoint_tokens=12,
        on_step=lambda _: seen.append(saved_tokens(tmp_path)),
    )
    assert seen == [0, 0, 12, 12, 24]


def test_saves_and_publishes_while_idle_but_only_what_is_new(tmp_path, following):
    with following(
        ListSource(["a b"], live=True),
        checkpoint_every=0.1,
        publish=tmp_path / "out",
        publish_every=0.1,
    ):
        wait_until(lambda: saved_tokens(tmp_path) and "a" in WordVectors.open(tmp_path / "out"))
        written = (tmp_path / "m.w2v").stat().st_mtime_ns
        time.sleep(0.4)
    assert (tmp_path / "m.w2v").stat().st_mtime_ns == written


def test_a_save_from_another_thread_holds_matching_positions(tmp_path, following):
    with following(ListSource(["a"] * 10**6)) as model:
        wait_until(lambda: model.stats.tokens)
        model.save(tmp_path / "other")
    loaded = Word2Vec.load(tmp_path / "other")
    assert loaded._trainer.positions.stored["custom"]["position"] == loaded.stats.tokens


def test_a_full_disk_is_ridden_out(tmp_path, following, monkeypatch, caplog):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    items = ["a"]
    with following(ListSource(items, live=True), checkpoint_every=0.05):
        wait_until(lambda: saved_tokens(tmp_path) == 1)
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", full)
            items.append("b")
            wait_until(lambda: "No space left" in caplog.text)
            assert saved_tokens(tmp_path) == 1
        wait_until(lambda: saved_tokens(tmp_path) == 2)


def test_one_trainer_at_a_time_and_no_contradictions(tmp_path):
    (tmp_path / ".m.w2v.0123abcd.tmp").touch()
    with Session(tmp_path / "m.w2v", window=3) as session:
        session.learn(ListSource(["a"]))
        with pytest.raises(ModelInUseError):
            Session(tmp_path / "m.w2v")
    assert not list(tmp_path.glob(".*.tmp"))
    for wrong in ({"window": 4}, {"sample": 0}):
        with pytest.raises(SettingsError, match=f"trained with {next(iter(wrong))}"):
            Session(tmp_path / "m.w2v", **wrong)
    with Session(tmp_path / "m.w2v", window=3, workers=2) as session:
        assert session.resumed and session.model.workers == 2


def test_workers_keep_positions_exact(tmp_path):
    (tmp_path / "a.txt").write_text("".join(f"w{i % 100} filler text\n" for i in range(200_000)))
    for stop_at in (100_000, 300_000, 10**9):
        with Session(tmp_path / "m.w2v", workers=2, vector_size=8, half_life=None) as session:
            session.learn(
                FileSource(tmp_path / "a.txt"),
                on_step=lambda n, at=stop_at: n > at and session.stop(),
            )
    assert counts_of(session.model) == {f"w{i}": 2000 for i in range(100)} | {
        "filler": 2e5,
        "text": 2e5,
    }


def test_metrics(following):
    metrics = Metrics(0)

    def page():
        return (
            urllib.request.build_opener(urllib.request.ProxyHandler({}))
            .open(f"http://127.0.0.1:{metrics.port}/metrics")
            .read()
            .decode()
        )

    with following(ListSource(["a b", 5, "c"], live=True), on_progress=metrics):
        wait_until(lambda: "onlinew2v_tokens_total 3.0" in page())
        assert "onlinew2v_bad_records_total 1.0" in page() and "checkpoint_age_seconds" in page()
    metrics.close()
    with pytest.raises(ConnectionError):
        socket.create_connection(("127.0.0.1", metrics.port))


@pytest.mark.parametrize("scenario", ["static", "kafka", "rename", "copytruncate"])
def test_sigkill_at_random_moments(scenario):
    script = ROOT / "scripts" / "crash_test.py"
    result = subprocess.run(
        [sys.executable, script, scenario, "--kills", "4"], capture_output=True, text=True
    )
    if "logrotate is not installed" in result.stderr:
        pytest.skip("needs logrotate")
    assert result.returncode == 0, result.stdout + result.stderr
