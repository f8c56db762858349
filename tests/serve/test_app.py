import numpy as np
import pytest
from fastapi.testclient import TestClient
from helpers import topic_sentences, trained, wait_until

from onlinew2v import serve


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
        (tmp_path / f"{version + 1:012d}.delta").write_bytes(b"junk")
        wait_until(lambda: client.get("/health").json()["status"] == "stale")
        assert client.get("/vector?word=late").json()["version"] == version
