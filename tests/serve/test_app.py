import numpy as np
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from helpers import topic_sentences, trained, wait_until

from onlinew2v import FormatError, Word2Vec, rollback, serve


def test_the_service(tmp_path):
    model = trained(topic_sentences(300) + [["a/b?", "\ud800"]])
    model.publish(tmp_path)
    with TestClient(serve.create_app(tmp_path)) as client:
        assert (
            client.get("/vector", params={"word": "a/b?"}).json()["vector"]
            == model.wv["a/b?"].tolist()
        )
        assert client.post("/vectors", json={"words": ["no", "a1"]}).json()["vectors"] == [
            None,
            model.wv["a1"].tolist(),
        ]
        found = client.get("/neighbours?word=a1&word=b1&minus=a2&topn=1000").json()["neighbours"]
        assert [word for word, _ in found] == [
            word for word, _ in model.wv.most_similar(["a1", "b1"], "a2", 1000)
        ]
        assert client.get("/similarity?a=a1&b=a2").json()["similarity"] == pytest.approx(
            model.wv.similarity("a1", "a2")
        )
        embedded = client.post("/embed", json={"texts": ["A1, b2!", ["a1"], ""]}).json()["vectors"]
        np.testing.assert_allclose(embedded, model.transform_many(["a1 b2", "a1", ""]), atol=1e-6)

        assert client.get("/vector?word=no").status_code == 404
        assert client.get("/neighbours?word=a1&topn=1001").status_code == 422
        assert client.post("/embed", json={"texts": ["a"] * 1001}).status_code == 422
        assert (
            client.post(
                "/embed", content=iter([b" " * serve.app.MAX_BODY_BYTES, b"{}"])
            ).status_code
            == 413
        )

        model.learn_one("late arrival")
        version = model.publish(tmp_path)
        wait_until(lambda: client.get("/version").json()["version"] == version)
        (tmp_path / "manifest.json").write_bytes(b"junk")
        wait_until(lambda: client.get("/health").json()["status"] == "stale")
        assert client.get("/vector?word=late").json()["version"] == version


def test_it_waits_for_the_first_words(tmp_path):
    model = Word2Vec(min_count=1)
    with TestClient(serve.create_app(tmp_path / "out")) as client:
        assert client.get("/health").json()["status"] == "waiting"
        assert client.get("/ready").status_code == 503
        assert client.get("/vector?word=a").status_code == 503
        model.publish(tmp_path / "out")
        wait_until(lambda: client.get("/ready").json()["version"] == 1)
        assert client.get("/ready").status_code == 503
        model.learn_one("a"), model.publish(tmp_path / "out")
        wait_until(lambda: client.get("/ready").status_code == 200)
        assert 0 <= client.get("/version").json()["age_seconds"] < 300
    with pytest.raises(FormatError, match="version 7"):
        serve.create_app(tmp_path / "out", 7)


def test_a_mounted_application_follows_and_keeps_its_token(tmp_path, monkeypatch):
    monkeypatch.setenv("ONLINEW2V_TOKEN", "sesame\n")
    model, outer = trained(["a"]), FastAPI()
    model.publish(tmp_path)
    outer.mount("/v", serve.create_app(tmp_path))
    client, right = TestClient(outer), {"Authorization": "bearer sesame"}
    model.learn_one("b"), model.publish(tmp_path)
    wait_until(lambda: client.get("/v/vector?word=b", headers=right).status_code == 200)
    for path in ("/v/vector?word=a", "/v/version", "/v/metrics", "/v/openapi.json"):
        for wrong in ({}, {"Authorization": "Bearer sesam"}, {"Authorization": "Basic sesame"}):
            assert client.get(path, headers=wrong).status_code == 401
    assert client.get("/v/ready").status_code == 200
    (tmp_path / "manifest.json").unlink()
    wait_until(lambda: client.get("/v/health").json()["status"] == "stale")
    assert client.get("/v/health").json()["error"] is None
    assert "has gone" in client.get("/v/health", headers=right).json()["error"]


def test_metrics(tmp_path):
    model = trained(["a"])
    for word in "bc":
        model.learn_one(word), model.publish(tmp_path)
    rollback(tmp_path)
    with TestClient(serve.create_app(tmp_path)) as client:
        client.get("/vector?word=a"), client.get("/vector?word=c"), client.get("/made/up")
        lines = client.get("/metrics").text.replace("onlinew2v_serve_", "").splitlines()
    assert set(lines) >= {
        'requests_total{route="/vector",status="200"} 1.0',
        'requests_total{route="/vector",status="404"} 1.0',
        'requests_total{route="other",status="404"} 1.0',
        *("version 1.0", "newest_version 2.0", "rolled_back 1.0", "ready 1.0", "stale 0.0"),
    }
