"""An exception at any line, a signal at any moment, or a fork must leave a whole model."""

import copy
import itertools
import os
import subprocess
import sys
import threading

import pytest
from helpers import ROOT, churning_sentences, state_of, topic_sentences, trained

from onlinew2v.core.passes import upkeep

PACKAGE = str(ROOT / "onlinew2v")
SAMPLES = 64


class Interruption(KeyboardInterrupt):
    pass


def interrupted(action, at):
    """Run `action` with an exception at that line of our code; false if it ended before it."""
    lines = itertools.count()

    def trace(frame, event, _):
        if not frame.f_code.co_filename.startswith(PACKAGE):
            return None
        if event == "line" and next(lines) == at:
            raise Interruption
        return trace

    sys.settrace(trace)
    try:
        action()
    except Interruption:
        return True
    finally:
        sys.settrace(None)
    return False


def every_outcome(model, action):
    """Copies of the model, each interrupted at another place in `action`."""

    def victim_at(line):
        victim = copy.deepcopy(model)
        return victim if interrupted(lambda: action(victim), line) else None

    action(copy.deepcopy(model))  # Compiling is not what is to be interrupted.
    lines = next(2**n for n in itertools.count() if victim_at(2**n) is None)
    victims = map(victim_at, range(0, lines, lines // SAMPLES | 1))
    return itertools.takewhile(lambda victim: victim is not None, victims)


@pytest.mark.parametrize("settings", [{"subwords": (2, 3)}, {"loss": "hs"}], ids=str)
def test_interrupted_growth_rescaling_and_rebuilding_change_no_later_bit(settings, monkeypatch):
    monkeypatch.setattr(upkeep, "_FIRST_CAPACITY", 64)
    settings = settings | {"max_vocab_size": 500, "half_life": 20, "vector_size": 4}
    first, later = [["a", "b"] * 10] * 3, [[f"w{i}{j}" for j in range(200)] for i in range(6)]
    expected = state_of(trained(first + later + first, **settings))
    outcomes = 0
    for model in every_outcome(trained(first, **settings), lambda each: each.learn_many(later)):
        model.learn_many(later[model.stats.sentences - len(first) :] + first)
        assert state_of(model) == expected
        outcomes += 1
    assert outcomes > 10


@pytest.mark.parametrize("max_pairs", [None, 2500], ids=["scheduled", "last"])
def test_an_interrupted_sort_or_refit_changes_no_later_bit(max_pairs):
    text, settings = churning_sentences(300), {"max_pairs": max_pairs, "vector_size": 4}
    whole = trained(text, **settings)
    assert whole.stats.refits
    assert bool(whole.stats.pairs) == (max_pairs is None)
    for model in every_outcome(trained([], **settings), lambda each: each.learn_many(text)):
        model.learn_many([sentence for sentence in text if sentence][model.stats.sentences :])
        assert state_of(model) == state_of(whole)


def merge(model, other):
    model.merge([other, other])


@pytest.mark.parametrize(
    ("settings", "edit"),
    [
        ({"subwords": (2, 3)}, merge),
        ({"loss": "hs", "rebuild_every": None}, lambda model, _: model.rebuild_tree()),
        ({"replay": 1}, lambda model, _: model.forget(["w3", "w4"])),
        ({"subwords": (2, 3)}, lambda model, _: model.freeze(["w3", "w4"])),
        ({}, merge),
        ({}, lambda model, _: model.refit()),
    ],
    ids=["merge", "rebuild", "forget", "freeze", "merge pairs", "refit"],
)
def test_an_edit_is_whole_or_undone(settings, edit):
    model = trained(churning_sentences(100), max_vocab_size=40, vector_size=4, **settings)
    other, done = copy.deepcopy(model), copy.deepcopy(model)
    other.learn_many(churning_sentences(400, seed=1))
    edit(done, other)
    outcomes = {state_of(each) for each in every_outcome(model, lambda each: edit(each, other))}
    assert state_of(model) in outcomes
    assert outcomes <= {state_of(model), state_of(done)}


def test_real_signals():
    script = ROOT / "scripts" / "interrupt_test.py"
    result = subprocess.run(
        [sys.executable, script, "--signals", "24"], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("workers", [1, 2])
def test_a_child_forked_amid_learning_works(workers, tmp_path):
    sentences, done = topic_sentences(5000), threading.Event()
    model = trained(sentences, workers=workers)
    model.publish(tmp_path / "vectors")

    def learn():
        while not done.is_set():
            model.learn_many(sentences)

    thread = threading.Thread(target=learn)
    thread.start()
    try:
        for _ in range(5):
            if not (child := os.fork()):
                status = 1
                try:
                    model.learn_many(sentences)
                    status = len(copy.deepcopy(model).wv.most_similar("a1")) - 10
                finally:
                    os._exit(status)
            assert os.waitpid(child, 0)[1] == 0
    finally:
        done.set()
        thread.join()
