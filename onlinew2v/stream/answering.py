"""The trainer's side of `forget`: carry out a request on the model, its file and its folders."""

import contextlib
import os
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path

from onlinew2v.errors import PublishError, Word2VecError
from onlinew2v.model import Word2Vec, outlets_of
from onlinew2v.stream import requests
from onlinew2v.stream.requests import Forgetting, Request
from onlinew2v.vectors import WordVectors


def answer_requests(model: Word2Vec, checkpoint: Path, save: Callable[[], None]) -> None:
    """Carry out the requests that are waiting. A failure goes to whoever asked."""
    for path, request in requests.waiting(checkpoint):
        outcome = Forgetting()
        with _noting_failure(outcome, "the checkpoint may still hold the words"):
            _forget(model, request, outcome)
            _hide(model, checkpoint, request, outcome)
            save()
        for address in outcome.folders:
            with _noting_failure(outcome, "the words are hidden, but not erased from old files"):
                outlets_of(model).publisher(address).erase_spellings()
        requests.answer(checkpoint, path, outcome)


@contextlib.contextmanager
def _noting_failure(outcome: Forgetting, consequence: str) -> Iterator[None]:
    try:
        yield
    except (Word2VecError, OSError) as error:
        outcome.failures.append(f"{consequence}: {error}")


def _forget(model: Word2Vec, request: Request, outcome: Forgetting) -> None:
    words, held = [_as_learned(model.wv, word) for word in request.words], len(model.wv)
    outcome.unknown = [place for place, word in enumerate(words) if word not in model.wv]
    model.forget(sorted({*request.words, *words}), forever=request.forever)
    outcome.removed = held - len(model.wv)


def _as_learned(wv: WordVectors, word: str) -> str:
    """Only case and normalization may differ: `C++` must not take `c` with it."""
    if word not in wv:
        with contextlib.suppress(Word2VecError):  # A tokenizer function may be absent.
            tokens = wv.tokenize(word)
            if len(tokens) == 1 and len(tokens[0]) >= len(unicodedata.normalize("NFC", word)):
                is_mask = tokens[0].startswith("<")
                return word if is_mask else tokens[0]
    return word


def _hide(model: Word2Vec, checkpoint: Path, request: Request, outcome: Forgetting) -> None:
    outlets = outlets_of(model)
    remembered = [address for address in outlets.ledger.folders if address not in request.folders]
    original = outlets.ledger.checkpoint
    if original and os.path.exists(original) and not checkpoint.samefile(original):
        outcome.skipped += [f"{folder} is published from {original}" for folder in remembered]
        remembered = []
    for address in [*remembered, *request.folders]:
        with _noting_failure(outcome, "servers may still have the words"):
            try:
                outlets.publisher(address).spread_forgets()
                outcome.folders.append(address)
            except PublishError as error:
                if address in request.folders:
                    raise
                outcome.skipped.append(str(error))
