import pytest
from helpers import topic_sentences, trained

from onlinew2v import WordVectors


def test_a_delta_leaves_out_the_words_that_only_their_ngrams_move(tmp_path):
    model = trained([*topic_sentences(300), [f"walking{i}" for i in range(3000)]], subwords=(3, 6))
    model.publish(tmp_path)
    served = WordVectors.open(tmp_path)
    before = served.snapshot()
    model.learn_one("a1 walking a2")
    model.publish(tmp_path)
    served.refresh()
    [snapshot], [delta] = tmp_path.glob("*.snapshot"), tmp_path.glob("*.delta")
    assert delta.stat().st_size < snapshot.stat().st_size / 50
    assert served.vectors.tobytes() == model.wv.vectors.tobytes()
    assert dict(served.most_similar("a1")) == pytest.approx(
        dict(model.wv.most_similar("a1")), abs=1e-5
    )
    assert len(list(served.changes(before))) > 3000
