import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import ROOT, trained

from onlinew2v import SettingsError, WordVectors, rollback
from onlinew2v.storage import addresses, buckets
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


def test_an_outage_is_an_os_error(monkeypatch):
    monkeypatch.setattr(buckets, "_RETRIES", {"max_retries": 0})
    with pytest.raises(OSError, match="s3://test/x"):  # The suite's own endpoint is deaf.
        WordVectors.open("s3://test/x")


@pytest.mark.parametrize("address", ["s3:/test/x", "s3:///x", "s3://", Path("s3://test/x")])
def test_a_malformed_address_is_refused_before_any_client_is_made(address, monkeypatch):
    monkeypatch.setattr(addresses, "BucketFolder", None)
    with pytest.raises(SettingsError, match="two slashes"):
        open_folder(address)


def test_a_reader_drops_its_copies_of_a_spelling_that_is_erased(bucket, tmp_path, monkeypatch):
    model = trained(["xyzzy plain"])
    model.publish(bucket), rollback(bucket, 1)
    monkeypatch.setenv("ONLINEW2V_CACHE", str(tmp_path / "reader"))
    served = WordVectors.open(bucket)
    assert list(tmp_path.glob("reader/*/*.copy"))
    model.forget("xyzzy", forever=True), model.publish(bucket), served.refresh()
    assert not any(b"xyzzy" in copy.read_bytes() for copy in tmp_path.glob("*/*/*.copy"))


def test_kills_while_publishing_never_show_a_mixed_version(address):
    command = [sys.executable, ROOT / "scripts" / "kill_publisher.py", address, "--kills", "8"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
