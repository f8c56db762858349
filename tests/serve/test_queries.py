import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from onlinew2v.serve.queries import query_routes


@pytest.fixture(scope="module")
def client(topics):
    app, wv = FastAPI(), topics.wv.snapshot()
    app.include_router(query_routes(lambda: wv))
    return TestClient(app)


def test_neighbours_take_shrinkage(client, topics):
    for query, options in (("", {}), ("&shrinkage=0", {"shrinkage": 0})):
        found = client.get(f"/neighbours?word=a1{query}").json()["neighbours"]
        assert dict(found) == pytest.approx(dict(topics.wv.most_similar("a1", **options)), abs=1e-5)


def test_recommendations_for_one_basket(client, topics):
    query = "item=a1&item=unheard&exclude=a2&among=a2&among=a3&among=b1&among=c1&topn=2"
    found = client.get(f"/recommend?{query}").json()["recommendations"]
    expected = topics.wv.recommend(["a1"], 2, among=["a3", "b1", "c1"])
    assert dict(found) == pytest.approx(dict(expected), abs=1e-5)


def test_recommendations_for_many_baskets(client, topics):
    baskets, options = [["a1"], [7], ["b1", "b2"]], {"topn": 3, "exclude": [["a0"], [], ["b0"]]}
    found = client.post("/recommend", json={"baskets": baskets} | options).json()["recommendations"]
    for got, expected in zip(found, topics.wv.recommend(baskets, **options), strict=True):
        assert dict(got) == pytest.approx(dict(expected), abs=1e-5)


def test_a_misspelled_field_is_refused(client):
    response = client.post("/recommend", json={"baskets": [["a1"]], "excluded": ["a0"]})
    assert response.status_code == 422
