"""The real gensim, which scripts/gensim_peer.py installs and runs."""

import os

import gensim_peer
import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "gensim: meets the gensim of scripts/gensim_peer.py")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "gensim" in getattr(item, "fixturenames", ()):
            item.add_marker("gensim")


@pytest.fixture(scope="session")
def gensim():
    if not gensim_peer.PYTHON.exists():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(gensim_peer.MISSING)
    return gensim_peer.gensim
