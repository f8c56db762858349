import multiprocessing
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import ROOT, trained

from onlinew2v import SettingsError, WordVectors
from onlinew2v.storage import buckets
from onlinew2v.storage.addresses import open_folder


def test_no_update_is_lost(address):
    def add(_):
        open_folder(address).update("count", lambda data: (data or b"") + b"x")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(20)))
    assert open_folder(address).read("count") == b"x" * 20


def test_the_cache_holds_only_what_is_served_and_mends_itself(bucket, tmp_path):
    model = trained([])
    for word in "abc":
        model.learn_one(word), model.publish(bucket)
    (copy,) = tmp_path.glob("cache/*/*.copy")
    written = copy.stat().st_mtime_ns
    served = WordVectors.open(bucket)
    assert copy.stat().st_mtime_ns == written
    copy.write_bytes(b"junk")
    assert len(WordVectors.open(bucket)) == len(served) == 3


def test_a_publisher_elsewhere_is_known_by_its_heartbeat(bucket, tmp_path, monkeypatch):
    first = open_folder(bucket)
    monkeypatch.setenv("ONLINEW2V_CACHE", str(tmp_path / "another machine"))
    second = open_folder(bucket)
    assert first.occupy(force=False)
    assert not second.occupy(force=False)
    first.vacate()
    first.update(buckets.HEARTBEAT, lambda _: b"left by a killed process")
    monkeypatch.setattr(buckets, "HEARTBEAT_SECONDS", 0.01)
    assert second.occupy(force=False)
    second.vacate()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_refused_where_it_would_hang(bucket):
    def child():
        assert "parent" in served
        with pytest.raises(SettingsError, match="spawn"):
            model.publish(bucket)

    model = trained(["parent"])
    model.publish(bucket)
    served = WordVectors.open(bucket)
    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start(), process.join(60)
    assert process.exitcode == 0


def test_a_refusal_names_its_cause(bucket, monkeypatch):
    with pytest.raises(OSError, match="No such bucket"):
        WordVectors.open("s3://absent/x")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(OSError, match="403"):
        trained(["a"]).publish(bucket)


def test_an_outage_is_an_os_error(s3_settings, monkeypatch):
    monkeypatch.setattr(buckets, "_RETRIES", {"max_retries": 0})
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(OSError, match="s3://test/x"):
            WordVectors.open("s3://test/x")


def test_kills_while_publishing_never_show_a_mixed_version(address):
    command = [sys.executable, ROOT / "scripts" / "kill_publisher.py", address, "--kills", "8"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
