import io
import os
import random
import resource
import signal
import subprocess
import sys
import tracemalloc

import msgpack
import numpy as np
import pytest
import xxhash
from helpers import churning_sentences, every_variant, state_of, topic_sentences, trained

from onlinew2v import FormatError, SettingsError, Word2Vec
from onlinew2v.engine import checkpoint
from onlinew2v.storage import container


def load(data):
    return Word2Vec._of(checkpoint.read(io.BytesIO(data), "file", {}))


@pytest.mark.parametrize("bin_bytes", [container.MAX_BIN_BYTES, 4096])
def test_stock_msgpack_reads_a_checkpoint_as_documented(topics, bin_bytes, monkeypatch):
    monkeypatch.setattr(container, "MAX_BIN_BYTES", bin_bytes)
    data = state_of(topics)
    file = msgpack.unpackb(data)
    arrays = {
        name: np.frombuffer(b"".join(bins[1:]), layout["dtype"]).reshape(layout["shape"])
        for (name, layout), bins in zip(file["arrays"].items(), file["data"], strict=True)
    }
    first = arrays["spellings"][: arrays["lengths"][0]].tobytes().decode()
    assert (file["format"], file["version"]) == ("onlinew2v-checkpoint", 2)
    assert file["checksum"] == xxhash.xxh3_64_digest(data[:-8])
    assert np.array_equal(arrays["inputs"][0] + arrays["outputs"][0], topics.wv[first])
    assert state_of(load(data)) == data


def test_any_cut_or_flipped_bit_is_an_error():
    data, rng = state_of(trained(topic_sentences(10))), random.Random(0)
    for length in [0, 1, 9, 500, len(data) - 1, *rng.sample(range(len(data)), 100)]:
        with pytest.raises(FormatError, match="cut short|empty|not an onlinew2v"):
            load(data[:length])
    for place in [*range(2500), *rng.sample(range(len(data)), 200)]:
        with pytest.raises(FormatError, match="damaged|not an onlinew2v"):
            load(data[:place] + bytes([data[place] ^ 1 << rng.randrange(8)]) + data[place + 1 :])


def test_a_newer_format_says_to_upgrade(topics, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(container, "VERSION", 3)
        data = state_of(topics)
    with pytest.raises(FormatError, match="version 3.*upgrade"):
        load(data)


@pytest.mark.parametrize(
    ("loss", "name", "value"),
    [
        ("ns", "reservoir", 10**6),
        ("ns", "lengths", 500),
        ("ns", "inputs", np.nan),
        ("ns", "sketch_places", 1 << 30),
        ("ns", "counts", -1),
        ("hs", "tree_children", 10**6),
        ("hs", "tree_children", 0),
    ],
)
def test_wrong_contents_under_a_right_checksum_are_an_error(loss, name, value):
    meta, arrays = checkpoint.export(trained(topic_sentences(50), loss=loss)._trainer)
    arrays[name][0] = value
    container.write(file := io.BytesIO(), "checkpoint", meta, arrays)
    with pytest.raises(FormatError, match="contradict"):
        load(file.getvalue())


def test_a_full_disk_leaves_the_last_checkpoint(tmp_path, topics):
    trained([["a"]]).save(tmp_path / "m")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large.*m'"):
            topics.save(tmp_path / "m")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert os.listdir(tmp_path) == ["m"]
    assert list(Word2Vec.load(tmp_path / "m").wv) == ["a"]


def test_dying_in_a_save_leaves_the_last_checkpoint(tmp_path, topics):
    topics.save(tmp_path / "m")
    code = "import os, onlinew2v; os.fsync = lambda _: os.kill(os.getpid(), 9)"
    code += "; onlinew2v.Word2Vec().save('m')"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == -signal.SIGKILL
    assert state_of(Word2Vec.load(tmp_path / "m")) == state_of(topics)


def test_a_save_keeps_permissions_and_links(tmp_path, topics):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    topics.save(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


def test_saving_and_loading_make_no_second_copy(tmp_path):
    model = trained([range(20_000)], vector_size=500, window=1)
    model.save(tmp_path / "m"), Word2Vec.load(tmp_path / "m")
    tracemalloc.start()
    model.save(tmp_path / "m"), Word2Vec.load(tmp_path / "m")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < (tmp_path / "m").stat().st_size / 8


def test_only_mutable_settings_change_on_loading(tmp_path, topics):
    topics.save(tmp_path / "m")
    assert Word2Vec.load(tmp_path / "m", on="text", window=topics.window).on == "text"
    with pytest.raises(SettingsError, match="window"):
        Word2Vec.load(tmp_path / "m", window=2)


def test_growing_past_a_reservation_loses_nothing():
    sentences = [[i, i + 1, "hub"] for i in range(40_000)]
    model = load(state_of(trained(sentences[:30_000], loss="hs")))
    model.learn_many(sentences[30_000:])
    assert len(model.wv) == 40_002
    assert state_of(model) == state_of(trained(sentences, loss="hs"))


@every_variant
def test_round_trip_with_free_rows(variant):
    model = trained(churning_sentences(100), seed=None, **variant)
    model.forget(model.wv.index_to_key[:5])
    loaded = load(state_of(model))
    for each in (model, loaded):
        each.learn_many(churning_sentences(100, seed=1))
    assert state_of(loaded) == state_of(model)
