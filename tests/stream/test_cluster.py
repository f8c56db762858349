"""A real cluster of worker processes, on loopback."""

import collections
import os
import signal
import subprocess

import pytest
from distributed import Client, LocalCluster
from helpers import COMMAND, counts_of, run, topic_purity, topic_sentences, wait_until

from onlinew2v import SettingsError, Word2Vec, WordVectors
from onlinew2v.stream import FileSource, KafkaSource, PipeSource, Session, SourceError


@pytest.fixture(scope="module")
def client():
    where = {
        "host": "127.0.0.1",
        "protocol": "tcp://",
        "scheduler_port": 0,
        "dashboard_address": None,
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **where) as cluster,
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
            if self._bookmark.lines > 15_000 and fuse.exists():
                fuse.unlink(missing_ok=True)
                os.kill(os.getpid(), signal.SIGKILL)

    assert (
        counts_of(learn(Deadly(tmp_path / "in"), client=client)) == expected and not fuse.exists()
    )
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
