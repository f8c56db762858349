"""Mark the tests that meet another program, and give them the real gensim."""

import os

import gensim_peer
import pytest

# By marker: the script that provides the peer, and the fixtures that use it.
PEERS = {
    "gensim": ("gensim_peer.py", {"gensim"}),
    "kafka": ("kafka_broker.py", {"broker", "node"}),
    "s3": ("with_s3.py", {"bucket"}),
}


def pytest_configure(config):
    for marker, (script, _) in PEERS.items():
        config.addinivalue_line("markers", f"{marker}: meets the peer of scripts/{script}")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        used = set(getattr(item, "fixturenames", ()))
        if hasattr(item, "callspec") and item.callspec.params.get("address") == "s3":
            used.add("bucket")  # `address` asks for it only once it runs.
        for marker, (_, fixtures) in PEERS.items():
            if used & fixtures:
                item.add_marker(marker)


def go_without(reason):
    """Skip a test whose peer is missing, except in CI, where that is a failure."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture(scope="session")
def gensim():
    if not gensim_peer.PYTHON.exists():
        go_without(gensim_peer.MISSING)
    return gensim_peer.gensim
