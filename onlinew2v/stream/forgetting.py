"""Forget words in a checkpoint and on its servers, whether or not a trainer is running."""

import contextlib
import logging
import os
import time
from collections.abc import Iterable
from pathlib import Path

from onlinew2v.errors import FormatError, ModelInUseError, Word2VecError
from onlinew2v.storage.addresses import open_folder
from onlinew2v.storage.atomic import StrPath, local_path
from onlinew2v.storage.container import is_container
from onlinew2v.storage.locks import Lock
from onlinew2v.stream import requests
from onlinew2v.stream.requests import Forgetting, Request
from onlinew2v.text import Token, spellings
lazy from onlinew2v.stream.session import Session

logger = logging.getLogger("onlinew2v")

_POLL_SECONDS = 0.05


def forget(
    model: StrPath,
    words: Token | Iterable[Token],
    *,
    forever: bool = False,
    publish: Iterable[StrPath] = (),
    timeout: float = 600.0,
) -> Forgetting:
    """Remove words from a checkpoint, and hide them in every version that it has published.

    A trainer that is running does it between two steps. Either way, this returns once it is done.

    Parameters
    ----------
    model
        The checkpoint.
    words
        If the model's tokenizer folds case, `King` means `king`.
    forever
        Never admit the words again, and erase their spellings from the published files.
    publish
        A published folder to reach, beside those that the checkpoint remembers.
    timeout
        How many seconds to wait for a running trainer.

    Examples
    --------
    >>> import tempfile
    >>> from onlinew2v import Word2Vec
    >>> from onlinew2v.stream import forget
    >>> model = Word2Vec(min_count=1)
    >>> model.learn_one("a secret plan")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model.save(f"{folder}/model.w2v")
    ...     forget(f"{folder}/model.w2v", "Secret").removed
    1
    """
    path = local_path(model)
    if not is_container(model):
        raise FormatError(f"{model} is not an onlinew2v file")
    named = [publish] if isinstance(publish, str | os.PathLike) else publish
    folders = [open_folder(folder).address for folder in named]
    request = requests.send(path, Request(spellings(words), forever, folders))
    if Lock.of_checkpoint(path).is_taken():
        logger.info("asking the trainer of %s", model)
    else:
        _carry_out(path, request)
    deadline = time.monotonic() + timeout
    while (outcome := requests.collect(request)) is None:
        if time.monotonic() > deadline:
            raise ModelInUseError(
                f"the trainer of {model} has not answered in {timeout:g} s; the request stays,"
                " and is carried out when it next learns or starts"
            )
        time.sleep(_POLL_SECONDS)
        if request.exists() and not Lock.of_checkpoint(path).is_taken():  # The trainer has ended.
            _carry_out(path, request)
    if outcome.failures:
        raise Word2VecError("; ".join(outcome.failures))
    return outcome


def _carry_out(checkpoint: Path, request: Path) -> None:
    try:
        with contextlib.suppress(ModelInUseError):  # A trainer has just started, and will do it.
            Session(checkpoint).close()
    except Exception:
        request.unlink(missing_ok=True)
        raise
