from helpers import invoke, run, topic_sentences, trained

from onlinew2v import Word2Vec
from onlinew2v.evaluate import drift


def test_drift_finds_swapped_words_and_gates(folder):
    model, swap = trained(topic_sentences(2000), half_life=20_000), {"a1": "b1", "b1": "a1"}
    model.save("old")
    model.learn_many(
        [swap.get(word, word) for word in tokens] for tokens in topic_sentences(5000, seed=1)
    )
    model.forget("d3"), model.learn_one("fresh"), model.save("new")
    report = drift(Word2Vec.load("old").wv, model.wv)
    assert {move.word for move in report.moved[:2]} == set(swap) and (
        report.gained,
        report.lost,
    ) == (["fresh"], ["d3"])
    assert report.moved[0].before[0][0] != report.moved[0].after[0][0]
    assert "stability 1.0000" in invoke("drift", "old", "old", "--min-stability", "0.999")
    assert "before:" in run("drift", "old", "new", "--min-stability", "0.999", status=3).stdout
