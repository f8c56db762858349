"""The compiled update against the textbook gradient, written in plain NumPy."""

import copy
import itertools
import pickle

import numpy as np
import pytest
from helpers import LOSSES, state_of, topic_sentences, trained

from onlinew2v import Word2Vec
from onlinew2v.core.passes import hierarchy, learn
from onlinew2v.core.portable.ngrams import hash_ngrams

STEP = 2e-4


def unpredictable_sentences(count, seed=0):
    """Words drawn independently by Zipf's law, whose paths have from 3 to 15 nodes."""
    chances = 1 / np.arange(1, 2001)
    ranks = np.random.default_rng(seed).choice(2000, (count, 12), p=chances / chances.sum())
    return [[f"w{rank}" for rank in line] for line in ranks]


def randomized(sentences=None, **arguments):
    model = trained(sentences or topic_sentences(300, words=6), **arguments)
    rng, size = np.random.default_rng(0), model.vector_size
    for matrix, used in model._trainer.state.matrices().values():
        matrix.rows(used, size)[:] = rng.normal(size=(used, size)) / size**0.5
    model._trainer.state.subwords.vectors.values[: model._trainer.state.inputs.stride] = 0
    return model


def weights(model):
    found = {
        name: matrix.rows(used, model.vector_size).astype(float)
        for name, (matrix, used) in model._trainer.state.matrices().items()
    }
    return found | {
        "bias": model._trainer.state.outputs.bias[: len(found["outputs"])].astype(float)
    }


def train_without_counting(model, sentence):
    trainer = model._trainer
    with trainer.paused, trainer.looked_up(trainer.tokenizer.pack(sentence)):
        trainer.job.observes = 0
        learn.learn(trainer.job, b"")


def ngram_rows(model, word):
    if not model.subwords:
        return []
    hashes, buckets = [0] * 128, model._trainer.state.subwords.buckets
    count = hash_ngrams(word.encode(), 0, len(word), *model.subwords, hashes)
    return [buckets[code % len(buckets)] for code in hashes[:count]]


def oracle(model, sentence, shared_samples=0):
    """The log-likelihood's gradient for whole-sentence windows, and each word's surprise.

    With `shared_samples`, every window meets the same ones, which weigh `negative` in all.
    """
    state, now = model._trainer.state, weights(model)
    gradient = {name: np.zeros_like(values) for name, values in now.items()}
    rows, ngrams = model._trainer.find(sentence), [ngram_rows(model, word) for word in sentence]
    inputs = [
        now["inputs"][row] + (now["ngrams"][n].mean(0) if n else 0)
        for row, n in zip(rows, ngrams, strict=True)
    ]
    negatives = iter(state.sampler.reservoir[model._trainer.job.worker.draw : state.sampler.filled])
    shared = list(itertools.islice(negatives, shared_samples))
    surprises = []
    for centre, row in enumerate(rows):
        weight = 1.0
        if model.loss == "ns":
            targets = [row, *(shared or itertools.islice(negatives, model.negative))]
            labels = np.arange(len(targets)) == 0
            weight = np.where(labels, 1, model.negative / (len(targets) - 1))
        elif model.loss == "hs":
            branches = [state.tree.word_branch[row]]
            while (above := state.tree.node_branch[branches[-1] // 2]) >= 0:
                branches.append(above)
            targets, labels = np.divmod(branches, 2)
        else:
            targets = np.arange(len(now["outputs"]))
            labels = targets == row
        context = [place for place in range(len(rows)) if place != centre]
        bags = [[place] for place in context] if model.architecture == "skipgram" else [context]
        surprises.append(0.0)
        for bag in bags:
            hidden = sum(inputs[place] for place in bag) / (len(bag) if model.cbow_mean else 1)
            odds = np.exp(now["outputs"][targets] @ hidden + now["bias"][targets])
            errors = labels - odds / (odds.sum() if model.loss == "softmax" else 1 + odds)
            decisive = errors[labels] if model.loss == "softmax" else errors
            surprises[-1] -= np.log1p(-np.abs(decisive)).sum() / len(bags)
            errors *= weight
            np.add.at(gradient["outputs"], targets, np.outer(errors, hidden))
            np.add.at(gradient["bias"], targets, errors)
            for place in bag:  # As in word2vec and fastText, each member of a mean gets it all.
                gradient["inputs"][rows[place]] += errors @ now["outputs"][targets]
                np.add.at(
                    gradient["ngrams"],
                    np.array(ngrams[place], int),
                    errors @ now["outputs"][targets],
                )
    return gradient, surprises


def train_beside_oracle(model, sentence):
    """Train on a sentence of one block or run, and return the oracle's gradient for it."""
    worker, untrained = model._trainer.job.worker, copy.deepcopy(model)
    worker.draw = untrained._trainer.job.worker.draw = 0
    train_without_counting(model, sentence)
    shares = model.loss == "ns" and model.architecture == "skipgram"
    return oracle(untrained, sentence, worker.draw if shares else 0)[0]


SHAPES = [
    {"vector_size": 1, "negative": 1},
    {"vector_size": 16, "negative": 6, "subwords": (2, 3)},
    {"vector_size": 100},
    {"vector_size": 300, "negative": 25},
]
ARCHITECTURES = [{}, {"architecture": "cbow"}, {"architecture": "cbow", "cbow_mean": False}]


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("architecture", ARCHITECTURES, ids=str)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("length", [2, 11])
def test_update_follows_the_gradient(loss, architecture, shape, length):
    model = randomized(loss=loss, window=None, **architecture, **shape)
    for matrix, _ in model._trainer.state.matrices().values():
        matrix.floor, matrix.rate = 1e12, STEP * 1e6
    sentence = ["a0", "b3", "a1", "a0", "c5", "d2", "b0", "c1", "c1", "d4", "a5"][:length]
    before, gradient = weights(model), train_beside_oracle(model, sentence)
    for name, after in weights(model).items():
        tolerance = 0.03 * np.abs(gradient[name]).max(initial=0) + 2e-3
        np.testing.assert_allclose(
            (after - before[name]) / STEP, gradient[name], atol=tolerance, err_msg=name
        )
    assert np.abs(gradient["inputs"]).max() > 0.02


@pytest.mark.parametrize("window", [1, 2, 5, 30])
@pytest.mark.parametrize("length", [7, 44])
def test_skipgram_has_word2vecs_expected_gradient(window, length):
    """Bands and shared samples, over several runs, against every pair with its chance."""
    model = randomized(window=window, negative=2)
    state, now = model._trainer.state, weights(model)
    sentence = np.random.default_rng(1).choice(model.wv.index_to_key, length).tolist()
    words = np.eye(len(now["inputs"]))[model._trainer.find(sentence)]
    distances = np.abs(np.subtract.outer(range(length), range(length)))
    chances = np.clip(1 - (distances - 1) / window, 0, 1) * (distances > 0)
    true = words.T @ chances @ words
    noise = np.bincount(state.sampler.reservoir[: state.sampler.filled]) / state.sampler.filled
    false = model.negative * np.outer(true.sum(axis=1), noise)
    errors = true - (true + false) / (1 + np.exp(-now["inputs"] @ now["outputs"].T - now["bias"]))
    expected = {"inputs": errors @ now["outputs"], "outputs": errors.T @ now["inputs"]}
    assert_gradient_on_average(model, sentence, expected, 6000)


@pytest.mark.parametrize("loss", ["hs", "softmax"])
@pytest.mark.parametrize("window", [1, 3, 30])
def test_skipgram_weighs_each_pair_by_word2vecs_chance(loss, window):
    model = randomized(loss=loss, window=window)
    sentence = np.random.default_rng(1).choice(model.wv.index_to_key, 21).tolist()
    expected = dict.fromkeys(["inputs", "outputs", "bias"], 0.0)
    for first, second in itertools.combinations(range(len(sentence)), 2):
        chance = max(1 - (second - first - 1) / window, 0)
        gradient = oracle(model, [sentence[first], sentence[second]])[0]
        expected = {name: total + chance * gradient[name] for name, total in expected.items()}
    assert_gradient_on_average(model, sentence, expected, 2000 if loss == "hs" else 1)


def gradients_of_repeats(model, sentence, repeats):
    """What training takes for the gradient, again and again from the same weights."""
    state, before = model._trainer.state, weights(model)
    for matrix, _ in state.matrices().values():
        matrix.floor, matrix.rate = 1e12, STEP * 1e6
    views = {
        name: getattr(state, name).rows(len(before[name]), model.vector_size)
        for name in ("inputs", "outputs")
    } | {"bias": state.outputs.bias[: len(before["bias"])]}
    for _ in range(repeats):
        train_without_counting(model, sentence)
        yield {name: (view - before[name]) / STEP for name, view in views.items()}
        for name, view in views.items():
            view[:] = before[name]


def assert_gradient_on_average(model, sentence, expected, repeats):
    means = dict.fromkeys(expected, 0.0)
    for gradients in gradients_of_repeats(model, sentence, repeats):
        means = {name: mean + gradients[name] / repeats for name, mean in means.items()}
    for name, gradient in expected.items():
        assert np.linalg.norm(means[name] - gradient) < 0.04 * np.linalg.norm(gradient), name


DEEP_AND_SHALLOW = [f"w{rank}" for rank in (0, 150, 7, 30, 1, 400, 60, 15, 3, 90, 250)]


@pytest.mark.parametrize("architecture", ARCHITECTURES[:2], ids=str)
def test_guessed_tops_leave_the_expected_gradient(architecture):
    """The guesses begin stale, as the weights have just been replaced."""
    sentences = unpredictable_sentences(17_000)
    model = randomized(sentences, loss="hs", window=None, vector_size=4, **architecture)
    gradient = oracle(model, DEEP_AND_SHALLOW)[0]
    del gradient["ngrams"]
    first, second = gradients_of_repeats(copy.deepcopy(model), DEEP_AND_SHALLOW * 9, 2)
    assert np.abs(first["bias"] - second["bias"]).max() > 1  # Other windows met the tops.
    assert_gradient_on_average(model, DEEP_AND_SHALLOW, gradient, 12_000)


def test_a_full_block_does_not_change_the_chance_of_meeting_the_top():
    """In a tree like a comb, these words fill a block with one window to go, if a top counts."""
    arguments = {"loss": "hs", "architecture": "cbow", "window": None, "vector_size": 4}
    model = randomized(unpredictable_sentences(17_000), **arguments)
    tree, nodes = model._trainer.state.tree, np.arange(len(model.wv) - 1)
    tree.node_branch[nodes] = 2 * nodes - 1
    tree.word_branch[: len(model.wv)] = [*2 * nodes, 2 * nodes[-1] + 1]
    by_row = dict(zip(model._trainer.find(list(model.wv)), model.wv, strict=True))
    sentence = [by_row[row] for row in (18, 19, 20, 21, 22, 23)]
    expected = oracle(model, sentence)[0]["bias"][:4]
    means = np.mean([each["bias"][:4] for each in gradients_of_repeats(model, sentence, 4000)], 0)
    np.testing.assert_allclose(means, expected, rtol=0.04)


def test_guesses_spare_the_inputs_most_of_the_noise():
    model = randomized(unpredictable_sentences(17_000), loss="hs", window=None, vector_size=4)
    state = model._trainer.state
    state.inputs.rows(len(model.wv), 4)[:] *= 0.1
    exact = oracle(model, DEEP_AND_SHALLOW)[0]["inputs"]
    errors = [
        np.linalg.norm(gradients["inputs"] - exact) / np.linalg.norm(exact)
        for gradients in gradients_of_repeats(model, DEEP_AND_SHALLOW, 800)
    ]
    assert np.mean(errors[:10]) > 0.5  # Until they are renewed, the guesses are of other weights.
    assert np.mean(errors[-100:]) < 0.1


def test_a_predictable_stream_meets_whole_paths():
    sentences = [[f"w{topic}_{i}" for i in range(4)] for topic in range(100)] * 600
    model = trained(sentences, loss="hs", window=None)
    assert model.stats.mean_code_length > 8
    assert model.stats.loss < hierarchy.LEAST_LOSS
    first, *others = gradients_of_repeats(model, sentences[0], 20)
    for other in others:
        np.testing.assert_array_equal(other["inputs"], first["inputs"])


def test_a_copy_goes_on_with_the_same_guesses():
    model = trained(unpredictable_sentences(17_000), loss="hs", max_pairs=0)
    assert model._trainer.state.tree.guesses.values.any()
    copied = pickle.loads(pickle.dumps(model))
    for each in (model, copied):
        each.learn_many(unpredictable_sentences(100, seed=1))
    assert state_of(copied) == state_of(model)


def test_step_shrinks_with_the_squared_gradients_so_far():
    model = randomized(window=None, negative=1, half_life=None)
    inputs, rows = model._trainer.state.inputs, model._trainer.find(["a0", "b1"])
    before, energy = weights(model)["inputs"][rows], inputs.accumulators[rows]
    gradient = train_beside_oracle(model, ["a0", "b1"])["inputs"][rows]
    energy += (gradient**2).sum(axis=1)
    steps = inputs.rate / np.sqrt(inputs.floor + energy)
    np.testing.assert_allclose(inputs.accumulators[rows], energy, rtol=1e-3)
    np.testing.assert_allclose(
        weights(model)["inputs"][rows] - before, gradient * steps[:, None], atol=2e-3 * steps.max()
    )


@pytest.mark.parametrize("loss", ["hs", "softmax"])
@pytest.mark.parametrize("architecture", ARCHITECTURES, ids=str)
@pytest.mark.parametrize("subwords", [None, (2, 3)])
def test_surprise_is_the_negative_log_likelihood(loss, architecture, subwords):
    model = randomized(loss=loss, window=None, subwords=subwords, **architecture)
    sentence = ["a0", "b3", "a1", "a0", "c5"]
    scored = [value for _, value in model.score_one(sentence, per_token=True)]
    np.testing.assert_allclose(scored, oracle(model, sentence)[1], rtol=1e-3)


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
@pytest.mark.parametrize("window", [1, 3, 20])
def test_a_word_is_pulled_only_by_its_window(architecture, window):
    """Long enough to wrap the rings. Only one output is not zero, so only its contexts move."""
    words = [f"w{i}" for i in range(200)]
    reached = set()
    for seed in range(40):
        model = trained(
            [words], loss="softmax", window=window, architecture=architecture, seed=seed
        )
        state = model._trainer.state
        state.outputs.values[: 200 * state.outputs.stride], state.outputs.rate = 0, 0.0
        state.outputs.bias[:200], state.outputs.bias[150] = 0, -25
        state.outputs.rows(200, 16)[150] = 0.1
        before = weights(model)["inputs"]
        train_without_counting(model, words)
        moved = np.flatnonzero(np.abs(weights(model)["inputs"] - before).max(axis=1) > 1e-4) - 150
        reach = moved.max()
        assert list(moved) == [*range(-reach, 0), *range(1, reach + 1)]
        reached.add(reach)
    assert max(reached) <= window
    if architecture == "skipgram":  # It weighs every pair by its chance, and draws no reach.
        assert reached == {window}
    else:
        assert len(reached) >= min(window, 12)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("architecture", ARCHITECTURES, ids=str)
def test_vectors_stay_finite_on_hostile_text_at_extreme_settings(loss, architecture):
    for extreme in (
        {"window": 50, "negative": 25, "learning_rate": 10, "half_life": 1},
        {"vector_size": 1, "negative": 1, "subwords": (1, 16), "replay": 2, "half_life": 100},
        {"vector_size": 300, "window": None, "ns_exponent": 0},
    ):
        model = trained(
            [["a"] * 60, ["a", "b"] * 40, ["c", "a", "b"]] * 100,
            loss=loss,
            **architecture,
            **extreme,
        )
        assert np.isfinite(model.wv.vectors).all()
        assert np.isfinite(model.stats.loss)
        assert np.isfinite(model.score_one("a b c d"))


def test_one_line_a_million_times():
    model = trained(itertools.repeat("to be or not", 1_000_000))
    assert np.abs(model.wv.vectors).max() < 100
    assert 0 < model.stats.loss < 6


@pytest.mark.parametrize("loss", ["ns", "hs"])
@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
@pytest.mark.parametrize("line", ["job # " * 8, "job # made job # paid job # sent"])
@pytest.mark.parametrize("sample", [0, 1e-3])
def test_a_word_among_repeated_new_ids_keeps_an_ordinary_length(loss, architecture, line, sample):
    model = Word2Vec(loss=loss, architecture=architecture, max_pairs=0, sample=sample)
    for number, sentence in enumerate(topic_sentences(5000, words=500)):
        model.learn_many([sentence, line.replace("#", f"id{number}")])
    assert np.linalg.norm(model.wv.vectors, axis=1).max() < 25
