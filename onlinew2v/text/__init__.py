"""From sentences to tokens, and to the packed bytes that the core reads. Nothing imports Numba.

`sentences` says what a sentence and a token may be, `alphabet` what each character is, and
`cleaning` what is done to text before it is split. The rules of splitting are in `core.portable`,
which `splitting` runs without Numba. `Tokenizer` puts these together.
"""

from onlinew2v.text.sentences import (
    WRONG_TOKEN,
    Sentence,
    Splitter,
    Token,
    decode,
    encode,
    field_of,
    is_missing,
    spelling,
    spellings,
)
from onlinew2v.text.tokenizer import BATCH_BYTES, CUSTOM, MAX_SENTENCE_BYTES, TOKENIZERS, Tokenizer

__all__ = [
    "BATCH_BYTES",
    "CUSTOM",
    "MAX_SENTENCE_BYTES",
    "TOKENIZERS",
    "WRONG_TOKEN",
    "Sentence",
    "Splitter",
    "Token",
    "Tokenizer",
    "decode",
    "encode",
    "field_of",
    "is_missing",
    "spelling",
    "spellings",
]
