"""Errors for what a user of gensim will try first. Each names what to use here instead."""

from collections.abc import Mapping

from onlinew2v.errors import SettingsError, UnknownArgumentError

# gensim's alpha is 0.025 by default and seldom above 0.075. As a multiplier, that stops learning.
LEAST_NEW_RATE = 0.1
_CORPUS = "create the model first, and then call learn_many(sentences)"
_EPOCHS = "one pass takes the place of epochs; replay=4 trains on past sentences four times more"
_ALPHA = "step sizes adapt by themselves; learning_rate multiplies them all, and is 1 by default"
_SUBWORDS = "use subwords=(3, 6)"
_ARGUMENTS = {
    "sentences": _CORPUS,
    "corpus_file": "use learn_many(open(path)), or stream.Session with a FileSource",
    "sg": "use architecture='skipgram' or architecture='cbow'",
    "hs": "use loss='hs' or loss='ns'",
    "epochs": _EPOCHS,
    "iter": _EPOCHS,
    "alpha": _ALPHA,
    "min_alpha": _ALPHA,
    "size": "use vector_size",
    "max_final_vocab": "use max_vocab_size, which is a hard cap here",
    "trim_rule": "use min_count and max_vocab_size, or the model's forget() and freeze()",
    "compute_loss": "the recent loss is always in model.stats.loss",
    "callbacks": "pass on_progress to stream.Session.learn",
    "min_n": _SUBWORDS,
    "max_n": _SUBWORDS,
    "bucket": _SUBWORDS,
}
_CALLS = {
    "build_vocab": "learn_many(sentences) builds the vocabulary as it trains",
    "train": "call learn_many(sentences) or learn_one(sentence), as often as you like",
    "predict_output_word": "use predict_word(context)",
    "score": "use score_many(sentences)",
    "get_latest_training_loss": "use stats.loss",
    "most_similar": "queries are on the vectors, as in model.wv.most_similar(word)",
    "similarity": "queries are on the vectors, as in model.wv.similarity(a, b)",
    "corpus_count": "use stats.sentences",
    "corpus_total_words": "use stats.tokens",
}


def refuse_gensim_arguments(given: Mapping[str, object], has_positional: bool = False) -> None:
    if has_positional:
        raise UnknownArgumentError(f"Word2Vec takes only keywords, and no corpus: {_CORPUS}")
    if isinstance(given.get("negative"), int) and not given["negative"]:
        raise SettingsError("`negative` must be at least 1; for none, use `loss='hs'`")
    if advice := [
        f"{name} is gensim's: {_ARGUMENTS[name]}" for name in given if name in _ARGUMENTS
    ]:
        raise UnknownArgumentError(". ".join(advice))


def refuse_ported_alpha(learning_rate: float) -> None:
    if learning_rate < LEAST_NEW_RATE:
        raise SettingsError(
            f"`learning_rate={learning_rate:g}` looks like gensim's alpha, but here it multiplies"
            " step sizes that adapt by themselves, so a new model would hardly learn. Leave it at"
            f" 1; a model that exists already may be slowed to below {LEAST_NEW_RATE}"
        )


def missing_attribute(name: str) -> AttributeError:
    advice = _CALLS.get(name) or _ARGUMENTS.get(name)
    hint = f", which is gensim's: {advice}" if advice else ""
    return AttributeError(f"'Word2Vec' object has no attribute {name!r}{hint}")
