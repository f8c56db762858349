"""Folders in a real S3 server on loopback, which scripts/with_s3.py starts."""

import os
import secrets
import socket

import pytest
from peers import go_without


@pytest.fixture(autouse=True, scope="session")
def no_real_storage():
    """Dummy keys and a deaf port of our own, so that no test's client can look anywhere else."""
    with pytest.MonkeyPatch.context() as patch, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for name in list(os.environ):
            if name.startswith("AWS_") or name.upper() in ("HTTP_PROXY", "ALL_PROXY"):
                patch.delenv(name)
        patch.setenv("AWS_ACCESS_KEY_ID", "dummy")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        yield


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    """The address of an empty folder in object storage."""
    endpoint = os.environ.get("TEST_S3_ENDPOINT", "")
    if not endpoint.startswith("http://127.0.0.1:"):
        go_without("needs scripts/with_s3.py")
    monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
    monkeypatch.setenv("ONLINEW2V_CACHE", str(tmp_path / "cache"))
    return f"s3://test/{secrets.token_hex(6)}"


@pytest.fixture(params=["disk", "s3"])
def address(request, tmp_path):
    """An empty folder of either kind."""
    return request.getfixturevalue("bucket") if request.param == "s3" else str(tmp_path / "out")
