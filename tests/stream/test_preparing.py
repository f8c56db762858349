"""Sources that are read ahead, for several workers, must give just what they give to one."""

import gzip
import json
import random
import threading

import pytest
from brokers import Broker
from helpers import counts_of

from onlinew2v.stream import FileSource, KafkaSource, RecordFormat, Session, SourceError, preparing

LINES = 40_000
SETTINGS = {"vector_size": 8, "half_life": None, "max_pairs": 0, "min_count": 2, "window": 2}
TEXT = RecordFormat(field="text", max_bytes=400_000)
SPELLINGS = {
    "a.txt": lambda text: text,
    "a.txt.gz": lambda text: text,
    "a.jsonl": lambda text: json.dumps({"id": 1, "text": text}),
    "a.csv": lambda text: f'1,"{text}"',
}
FAULTS = {"none": None, "undecodable": b"\xff\xfe x", "long token": "x" * 70_000}
FAULTS["long line"] = "ab " * 300_000


def sentences():
    rng = random.Random(0)
    return [" ".join(f"w{rng.getrandbits(12)}" for _ in range(8)) for _ in range(LINES)]


def written(folder, name, fault=None):
    """A source of several chunks, with a fault in its line 30,001 and no newline at its end."""
    spell = SPELLINGS[name]
    lines = [b"id,text"] * (name == "a.csv") + [spell(text).encode() for text in sentences()]
    if fault:
        lines[30_000] = fault if isinstance(fault, bytes) else spell(fault).encode()
    data = b"\r\n".join(lines)
    (folder / name).write_bytes(gzip.compress(data, 1) if name.endswith("gz") else data)
    format = RecordFormat(max_bytes=TEXT.max_bytes) if "txt" in name else TEXT
    return lambda: FileSource(folder / name, format=format)


@pytest.fixture
def preparing_threads(monkeypatch):
    names, prepare = set(), preparing.prepare

    def noted(*arguments):
        names.add(threading.current_thread().name)
        return prepare(*arguments)

    monkeypatch.setattr(preparing, "prepare", noted)
    return names


@pytest.mark.parametrize("name", SPELLINGS)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_file_stops_and_resumes_as_with_one_worker(tmp_path, preparing_threads, name, fault):
    source, outcomes = written(tmp_path, name, FAULTS[fault]), {1: [], 2: []}
    for workers, outcome in outcomes.items():
        for skip_bad in (False, True, True):
            with Session(tmp_path / f"m{workers}", workers=workers, **SETTINGS) as session:
                try:
                    outcome.append(session.learn(source(), skip_bad=skip_bad).new_tokens)
                except SourceError as error:
                    outcome.append(str(error))
            outcome.append(counts_of(session.model))
    assert outcomes[2] == outcomes[1]
    assert session.model.stats.tokens == 8 * (LINES - (fault != "none"))
    assert ("line 30001" in str(outcomes[2][0])) == (fault != "none")
    assert preparing_threads == {"onlinew2v-read"}


@pytest.mark.parametrize("name", SPELLINGS)
def test_what_was_read_ahead_of_a_stop_is_learned_by_the_next_run(tmp_path, name):
    source, learned, threads = written(tmp_path, name), [], threading.active_count()
    while not learned or learned[-1]:
        with Session(tmp_path / "m", workers=2, **SETTINGS) as session:
            learned.append(session.learn(source(), on_step=lambda _: session.stop()).new_tokens)
        assert threading.active_count() <= threads
    assert len(learned) > 5
    assert sum(learned) == 8 * LINES


def test_a_user_s_tokenizer_stays_on_the_calling_thread(tmp_path):
    threads = set()

    def split(text):
        threads.add(threading.current_thread())
        return text.split()

    with Session(tmp_path / "m", workers=2, tokenizer=split, **SETTINGS) as session:
        assert session.learn(written(tmp_path, "a.jsonl")()).new_tokens == 8 * LINES
        session.model.learn_many(sentences())
    assert threads == {threading.current_thread()}


def test_kafka_s_backlog_is_decoded_by_the_thread_that_fetches(tmp_path, preparing_threads):
    broker, counts = Broker(), []
    messages = [json.dumps({"text": text}) for text in sentences()]
    broker.send(topic := broker.new_topic(), [*messages[:20_000], "{", None, *messages[20_000:]])
    for workers in (1, 2):
        with Session(tmp_path / f"m{workers}", workers=workers, **SETTINGS) as session:
            progress = session.learn(KafkaSource(broker.address, topic, format=TEXT), skip_bad=True)
        assert (progress.new_tokens, progress.bad_records) == (8 * LINES, 1)
        counts.append(counts_of(session.model))
    assert counts[0] == counts[1]
    assert preparing_threads == {"onlinew2v-fetch_0"}
