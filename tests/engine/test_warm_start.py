import numpy as np
import pytest
from helpers import topic_sentences, trained

from onlinew2v import SettingsError, Word2Vec
from onlinew2v.vectors.store import normalized


@pytest.mark.parametrize(
    "settings",
    [{}, {"loss": "hs"}, {"architecture": "cbow"}, {"subwords": (2, 3)}, {"vectors": "sum"}],
    ids=str,
)
def test_imported_vectors_train_on_and_keep_their_neighbours(tmp_path, settings):
    topics = trained(topic_sentences(4000), max_pairs=0)
    topics.wv.save_word2vec_format(tmp_path / "v.bin", binary=True)
    model = Word2Vec.from_vectors(tmp_path / "v.bin", max_vocab_size=105, sample=0, **settings)
    assert model.wv.index_to_key == topics.wv.index_to_key
    assert np.array_equal(model.wv.vectors, topics.wv.vectors)
    model.learn_many([*s, s[0][0] + "new"] for s in topic_sentences(600, seed=1))
    # Under CBOW a newcomer learns only what its context leaves unexplained, here nothing.
    for word in ["a0", "b7"] + ["cnew"] * (model.architecture == "skipgram"):
        assert (
            max(
                topics.wv.index_to_key,
                key=lambda old, w=word: model.wv.similarity(w, old) * (w != old),
            )[0]
            == word[0]
        )
    model.learn_many([f"junk{i}"] * 4 for i in range(200))
    assert set(topics.wv) < set(model.wv)
    assert (normalized(model.wv[topics.wv]) * topics.wv.get_normed_vectors()).sum(
        axis=1
    ).mean() > 0.9


def test_a_gensim_model_brings_its_outputs_and_counts(gensim):
    theirs = gensim.models.Word2Vec(topic_sentences(500), vector_size=8, sg=1, workers=1, window=3)
    model = Word2Vec.from_vectors(theirs)
    assert model.frequency("a0") == theirs.wv.get_vecattr("a0", "count")
    assert model.window == 3
    assert np.array_equal(model._trainer.state.outputs.rows(len(theirs.wv), 8), theirs.syn1neg)
    assert np.array_equal(Word2Vec.from_vectors(theirs.wv).wv["b1"], theirs.wv["b1"])


def test_import_speaks_up(tmp_path):
    (tmp_path / "v").write_text("the 1 2\nParis 3 4\nu.s. 5 6\nthe 7 8\n")
    with (
        pytest.warns(UserWarning, match="listed again"),
        pytest.warns(UserWarning, match="never produces 2.*'Paris'"),
    ):
        assert Word2Vec.from_vectors(tmp_path / "v").wv["the", "u.s."].tolist() == [[1, 2], [5, 6]]
    assert len(Word2Vec.from_vectors(tmp_path / "v", limit=3, tokenizer="whitespace").wv) == 3
    for wrong in ({"vector_size": 3}, {"max_vocab_size": 2}):
        with pytest.raises(SettingsError, match=next(iter(wrong))):
            Word2Vec.from_vectors(tmp_path / "v", **wrong)
