from fastapi.testclient import TestClient

from onlinew2v import serve


def test_an_unknown_parameter_is_refused(topics, tmp_path):
    topics.clone(include_attributes=True).publish(tmp_path)
    with TestClient(serve.create_app(tmp_path)) as client:
        assert client.get("/neighbours?word=a1&minus=b1&topn=2").status_code == 200
        answer = client.get("/neighbours?word=a1&negative=b1")
    assert answer.status_code == 422
    assert "minus" in answer.json()["detail"]
