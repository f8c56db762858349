"""What is done to text before it is split. No step looks past a newline, or removes one."""

import re
import unicodedata

from onlinew2v.extras import require
from onlinew2v.text.alphabet import HAN

ESCAPE = "\x1b"
# ECMA-48's codes. Those of colours and links take no room on a screen, so a word may hold one.
_STYLE_CODE = re.compile(r"\x1b(?:\[[0-?]*[mK]|\][^\a\x1b\n]*(?:\a|\x1b\\)|[()][0-~])")
_OTHER_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[0-~])")
# As syslog, JSON and shells spell the start of a colour code.
_SPELLED_ESCAPES = ("#033[", "^[[", "\\033[", "\\x1b[", "\\u001b[", "\\e[")
# Only Turkish and its kin have these letters, and there a capital I stands for a dotless one.
_TURKISH_CAPITAL_I = re.compile(r"[İĞ]\w+|I(?=\w{0,40}[ıİğĞ])")
_DOT_ABOVE = "\N{COMBINING DOT ABOVE}"
# Feeds of posts deliver these characters as HTML, and logs of XML do too.
_ENTITIES = dict.fromkeys(("&quot;", "&#34;", "&#034;", "&#x22;"), '"')
_ENTITIES |= dict.fromkeys(("&apos;", "&#39;", "&#039;", "&#x27;"), "'")
_ENTITIES |= {"&lt;": "<", "&gt;": ">", "&nbsp;": " ", "&amp;": "&"}
# As nginx and .NET escape quotes, and as JSON does.
_SPELLED_QUOTES = {r"\x22": r"\"", r"\u0022": r"\"", r"\x27": "'", r"\u0027": "'", r"\x5C": r"\\"}
_LINE_BREAK = re.compile("<br ?/?>")
_HAN_OR_ASCII = re.compile("[!-~" + "".join(f"{chr(a)}-{chr(b)}" for a, b in HAN) + "]+")


def cleaned(text: str, name: str) -> str:
    """The text as the built-in tokenizer `name` scans it. The scan itself folds ASCII case."""
    if name == "whitespace":
        return text
    if name == "log":
        text = _with_plain_signs(text)
    if ESCAPE in text:
        text = _OTHER_CODE.sub(" ", _STYLE_CODE.sub("", text))
    if name == "social":
        text = _as_typed(text)
    if text.isascii():
        return text
    text = _lower_case(text.replace("\N{SOFT HYPHEN}", ""))
    return _segmented(text) if name == "chinese" else text


def _with_plain_signs(text: str) -> str:
    if "#" in text or "^" in text or "\\" in text:  # One character is the quickest to look for.
        for spelled in _SPELLED_ESCAPES:
            if spelled[0] in text:
                text = text.replace(spelled, ESCAPE + "[")
    text = _unescaped(_unescaped(text, "\\", _SPELLED_QUOTES), "&", _ENTITIES)
    return text.replace("\N{FULLWIDTH COLON}", ":")


def _unescaped(text: str, sign: str, escapes: dict[str, str]) -> str:
    """Each of the escapes starts with `sign`."""
    if sign in text:
        for spelled, plain in escapes.items():
            text = text.replace(spelled, plain)
    return text


def _as_typed(text: str) -> str:
    text = _unescaped(text, "&", _ENTITIES)
    if "<" in text:
        text = _LINE_BREAK.sub(" ", text)
    if text.isascii():
        return text
    text = text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return text.replace("\N{FULLWIDTH NUMBER SIGN}", "#")


def _lower_case(text: str) -> str:
    lower = unicodedata.normalize("NFC", text.lower())
    if _DOT_ABOVE in lower or "ı" in lower or "ğ" in lower:
        text = unicodedata.normalize("NFC", text)
        text = _TURKISH_CAPITAL_I.sub(lambda match: match[0].replace("I", "ı"), text)
        # Python lowers İ to an i with a second dot.
        return unicodedata.normalize("NFC", text.lower().replace("i" + _DOT_ABOVE, "i"))
    return lower


def _segmented(text: str) -> str:
    """Put spaces around Chinese words. The segmenter would cut other scripts into letters."""
    cut = require("rjieba", "chinese").cut

    def spaced(run: re.Match[str]) -> str:
        return run[0] if run[0].isascii() else f" {' '.join(cut(run[0]))} "

    return _HAN_OR_ASCII.sub(spaced, text)
