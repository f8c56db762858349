import errno
import multiprocessing
import os
import socket
import time
import urllib.request

import pytest
from helpers import counts_of, state_of, wait_until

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
    with following(ListSource(["a b"] * 10**6)) as model:
        wait_until(lambda: model.stats.tokens)
        model.save(tmp_path / "other")
    loaded = Word2Vec.load(tmp_path / "other")
    assert loaded._trainer.positions.stored["custom"]["position"] * 2 == loaded.stats.tokens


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
    for wrong in ({"window": 4}, {"min_count": 1}):
        with pytest.raises(SettingsError, match=f"trained with {next(iter(wrong))}"):
            Session(tmp_path / "m.w2v", **wrong)
    with Session(tmp_path / "m.w2v", window=3, workers=2) as session:
        assert session.resumed
        assert session.model.workers == 2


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
        assert "onlinew2v_bad_records_total 1.0" in page()
        assert "checkpoint_age_seconds" in page()
    metrics.close()
    with pytest.raises(ConnectionError):
        socket.create_connection(("127.0.0.1", metrics.port))


def test_what_can_change_in_python_can_change_on_resume(tmp_path, learn):
    learn(ListSource(["a b"]))
    changes = {"sample": 0.5, "learning_rate": 0.01, "vectors": "input", "pooling": "weighted"}
    with Session(tmp_path / "m.w2v", **changes) as session:
        session.learn(ListSource(["a b"]))
    saved = Word2Vec.load(tmp_path / "m.w2v")
    assert {name: getattr(saved, name) for name in changes} == changes


@pytest.mark.parametrize("learns", [True, False])
@pytest.mark.parametrize(
    "edit",
    [lambda m: m.freeze("a"), lambda m: m.rebuild_tree(), lambda m: m.forget("rare")],
    ids=["freeze", "rebuild_tree", "forget"],
)
def test_an_edit_is_saved_though_nothing_is_learned(tmp_path, edit, learns):
    path, items = tmp_path / "m.w2v", ["a b a b rare"]
    with Session(path, loss="hs", min_count=2) as session:
        session.learn(ListSource(items))
    before = path.read_bytes()
    with Session(path) as session:
        edit(session.model)
        if learns:
            session.learn(ListSource(items))
    assert before != path.read_bytes()
    assert path.read_bytes() == state_of(session.model)


def test_a_save_beside_a_trainer_is_refused(tmp_path, following):
    with following(ListSource(["a b"], live=True)) as model:
        wait_until(lambda: (tmp_path / "m.w2v").exists())
        other = Word2Vec.load(tmp_path / "m.w2v")
        with pytest.raises(ModelInUseError, match="onlinew2v forget"):
            other.save(tmp_path / "m.w2v")
        model.save(tmp_path / "m.w2v")
    other.save(tmp_path / "m.w2v")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_works_and_leaves_its_parent_s_session_alone(tmp_path):
    def child():
        session.model.learn_one("child")
        session.model.publish(tmp_path / "out")
        session.model.save(tmp_path / "child.w2v")
        with pytest.raises(ModelInUseError):
            session.model.save(tmp_path / "m.w2v")
        session.close()

    with Session(tmp_path / "m.w2v", min_count=1) as session:
        session.learn(ListSource(["parent"]), publish=tmp_path / "out")
        process = multiprocessing.get_context("fork").Process(target=child)
        process.start(), process.join()
        assert process.exitcode == 0
        assert "child" in WordVectors.open(tmp_path / "out")
        with pytest.raises(ModelInUseError):
            Session(tmp_path / "m.w2v")
        session.model.publish(tmp_path / "out")
    assert list(WordVectors.open(tmp_path / "out")) == ["parent"]
    assert list(Word2Vec.load(tmp_path / "m.w2v").wv) == ["parent"]


def test_progress_tells_of_publishing(tmp_path):
    with Session(tmp_path / "m.w2v", min_count=1) as session:
        final = session.learn(ListSource(["a"]), publish=tmp_path / "out", gates=[lambda *_: "no"])
    assert (final.live_version, final.newest_version, final.held_versions) == (1, 2, 1)
    assert final.publish_age >= 0
