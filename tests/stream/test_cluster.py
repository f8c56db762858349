"""A real cluster of worker processes, on loopback."""

import collections
import os
import signal
import socket
import subprocess
import threading

import pytest
from distributed import Client, LocalCluster
from helpers import COMMAND, counts_of, run, topic_purity, topic_sentences, wait_until

from onlinew2v import SettingsError, Word2Vec, WordVectors
from onlinew2v.stream import FileSource, KafkaSource, PipeSource, RecordFormat, Session, SourceError
from onlinew2v.stream.sources.kafka import clients

LOOPBACK = {
    "host": "127.0.0.1",
    "protocol": "tcp://",
    "scheduler_port": 0,
    "dashboard_address": "127.0.0.1:0",
}


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster,
        Client(cluster) as client,
    ):
        yield client


def write_parts(folder, sentences, seed=0):
    folder.mkdir(exist_ok=True)
    written = topic_sentences(sentences, seed)
    for part in range(3):
        with (folder / f"part{part}.txt").open("a") as file:
            file.writelines(" ".join(tokens) + "\n" for tokens in written[part::3])
    return collections.Counter(token for tokens in written for token in tokens)


def test_a_checkpoint_moves_between_a_cluster_and_one_machine(client, tmp_path, learn):
    expected = collections.Counter()
    for seed, where in enumerate([client, None, client]):
        expected += write_parts(tmp_path / "in", 40_000, seed)
        model = learn(FileSource(tmp_path / "in"), client=where, publish=tmp_path / "out")
        assert counts_of(model) == expected
    assert topic_purity(WordVectors.open(tmp_path / "out")) == 1


def test_kafka_partitions(client, broker, learn):
    topic = broker.new_topic()
    for _ in range(2):
        broker.send(topic, [f"a b c d e f g h i w{i % 10}" for i in range(10_000)])
        model = learn(KafkaSource(broker.address, topic), client=client)
    assert counts_of(model) == dict.fromkeys("abcdefghi", 20_000) | {
        f"w{i}": 2000 for i in range(10)
    }


def test_a_killed_worker_loses_nothing(client, tmp_path, learn):
    expected, fuse = write_parts(tmp_path / "in", 100_000), tmp_path / "fuse"
    fuse.touch()

    class Deadly(FileSource):
        """Kills the first worker that gets well into a file, in the middle of its round."""

        def restricted(self, parts):
            source = super().restricted(parts)
            source.__class__ = type(self)
            return source

        def advance(self, count):
            super().advance(count)
            self.seen = getattr(self, "seen", 0) + count
            if self.seen > 5000 and fuse.exists():
                fuse.unlink(missing_ok=True)
                os.kill(os.getpid(), signal.SIGKILL)

    assert counts_of(learn(Deadly(tmp_path / "in"), client=client)) == expected
    assert not fuse.exists()
    client.wait_for_workers(2)


def test_a_killed_coordinator_loses_nothing(client, tmp_path):
    expected, model = write_parts(tmp_path / "in", 300_000), tmp_path / "m"
    arguments = [
        "train",
        tmp_path / "in",
        "-m",
        model,
        "--scheduler",
        client.scheduler.address,
        "--half-life",
        "none",
        "--min-count",
        "1",
        "--checkpoint-tokens",
        "1",
    ]
    with subprocess.Popen([*COMMAND, *arguments]) as process:
        wait_until(lambda: model.exists() and Word2Vec.load(model).stats.tokens)
        process.kill()
    assert Word2Vec.load(model).stats.tokens < expected.total()
    run(*arguments)
    assert counts_of(Word2Vec.load(model)) == expected


def test_a_bad_record_on_a_worker_keeps_the_rest(client, tmp_path, learn):
    (tmp_path / "a.txt").write_bytes(b"a\n\xff\nb\n")
    with pytest.raises(SourceError, match="a.txt, line 2"):
        learn(FileSource(tmp_path / "a.txt"), client=client)
    assert counts_of(learn(FileSource(tmp_path / "a.txt"), client=client, skip_bad=True)) == {
        "a": 1,
        "b": 1,
    }


def test_what_a_cluster_cannot_do(client, tmp_path, learn):
    with Session(tmp_path / "hs", loss="hs") as session, pytest.raises(SettingsError, match="tree"):
        session.learn(FileSource(__file__), client=client)
    with pytest.raises(SettingsError, match="cannot be shared"):
        learn(PipeSource(os.devnull), client=client)
    with pytest.raises(SettingsError, match="`group_by` cannot be used on a cluster"):
        learn(FileSource(__file__, format=RecordFormat(field="a", group_by="b")), client=client)


@pytest.mark.parametrize("hangs", [False, True])
def test_a_worker_that_dies_during_scatter(client, tmp_path, learn, monkeypatch, caplog, hangs):
    expected, scatter, released = (
        write_parts(tmp_path / "in", 300),
        client.scatter,
        threading.Event(),
    )

    def deadly(*arguments, **options):
        monkeypatch.undo()
        os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
        if hangs:
            released.wait()
        return scatter(*arguments, **options)

    monkeypatch.setattr(client, "scatter", deadly)
    assert counts_of(learn(FileSource(tmp_path / "in"), client=client)) == expected
    assert "will be read again" in caplog.text
    released.set()
    client.wait_for_workers(2)


def test_a_cluster_without_workers_is_waited_for_and_can_be_stopped(tmp_path, following):
    reports = []
    with (
        LocalCluster(n_workers=0, **LOOPBACK) as cluster,
        Client(cluster, set_as_default=False) as empty,
        following(FileSource(__file__), client=empty, on_progress=reports.append),
    ):
        wait_until(lambda: reports and not reports[-1].sources["files"].is_up)


def test_an_edit_in_mid_round_is_not_undone(client, tmp_path):
    expected, steps = write_parts(tmp_path / "in", 20_000), []
    with Session(tmp_path / "m", min_count=1, vector_size=8, half_life=None) as session:

        def forget_once(tokens):
            steps.append(tokens)
            if tokens and steps.count(tokens) == 2 and "gone" in session.model.wv:
                session.model.forget("gone")

        session.model.learn_one("gone")
        session.learn(FileSource(tmp_path / "in"), client=client, on_step=forget_once)
    assert counts_of(session.model) == expected


def test_unreachable_brokers_are_an_error(client, learn, monkeypatch):
    monkeypatch.setattr(clients, "REQUEST_SECONDS", 0.5)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        source = KafkaSource(f"127.0.0.1:{unused.getsockname()[1]}", "events")
        with pytest.raises(SourceError, match="unreachable.*Connection refused"):
            learn(source, client=client)


def test_records_are_passed_over_by_the_whole_cluster(client, tmp_path, learn):
    (folder := tmp_path / "in").mkdir()
    (folder / "a.jsonl").write_text('{"text": "a b"}\n')
    (folder / "b.jsonl").write_text('{"ping": 1}\n')
    with pytest.raises(SourceError, match="all 2 records were passed over"):
        learn(FileSource(folder, format=RecordFormat(field="txt")), client=client)
    model = learn(FileSource(folder, format=RecordFormat(field="text")), client=client)
    assert counts_of(model) == {"a": 1, "b": 1}
