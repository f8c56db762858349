"""The words that tell the `log` tokenizer of a secret or an HTTP status beside them.

A cue is matched against the end of a token, so `password` also finds `dbPassword`. A space at its
start asks for a whole word, and an underscore stands for `_`, `-`, `.`, a space, or nothing. A
dash stands for `-` or `_`.
"""

import itertools
import re
from typing import Any

from onlinew2v.core.portable.scan import DASH, SPACE, byte_at, is_alphanumeric, is_among, is_digit


def _cues(text: str) -> tuple[bytes, ...]:
    return tuple(text.encode().split(b"|"))


SECRET_NAMES = _cues(
    "password|passwd|passphrase|passcode|pwd|pw|pass|secret|token"
    "|credential|credentials|-key|?key|&key|api_key|access_key|private_key|account_key|app_key"
    "|client_key|license_key|master_key|encryption_key|signing_key|session_key"
    "|&sig|signature|session_id|sessid|auth|jwt|otp|pin|psk|passwords|secrets|密码"
    "|identified_by"
)
# Words that only end like a secret's name.
HARMLESS_NAMES = _cues(
    "bypass|compass| overpass| surpass| trespass| lowpass| highpass| spin| unpin| bootp"
)
# These may follow a secret's name, as in `secret_key_base` and `passwordConfirmation`.
NAME_ENDINGS = _cues("_key|_base|_value|_hash|_confirm|_confirmation|_new|_old|_plain|-id")
HEADERS = _cues("authorization|cookie|cookies")
SCHEMES = _cues(" bearer|\\nbearer")
STATUS_NAMES = _cues("status| code|status_code|response_code|http_code|error_code| http| error")
STATUS_VERBS = _cues(" response| returned| responded| got| result|responded_with|failed_with| rc")
METHODS = _cues(" get| post| put| patch| delete| head| options")
# The first word of a status's reason, or the first two where one would be too common.
REASONS = _cues(
    " ok| created| accepted| no_content| partial_content| moved_permanently| see_other"
    "| not_modified| redirect| bad_request| unauthorized| forbidden| not_found| found| not_allowed"
    "| method_not| conflict| gone| unprocessable| too_many| internal| server_error| client_error"
    "| not_implemented| bad_gateway| service_unavailable| gateway"
)

OF_SECRET, OF_STATUS, OF_REQUEST, OF_REASON = 1, 2, 4, 8
_UNDERSCORE = ord("_")
_SLOTS = 1 << 13


def slot_of(text: Any, end: int) -> int:
    """A hash of the three bytes before `end`."""
    return (int(text[end - 3]) * 1089 + int(text[end - 2]) * 33 + int(text[end - 1])) & (_SLOTS - 1)


def _filter() -> tuple[bytes, bytes]:
    """By slot: the roles of the cues that end so, and a bit for each fourth byte from the end."""
    roles, fourths = bytearray(_SLOTS), bytearray(_SLOTS)
    joints = (b"", *(bytes([byte]) for byte in b" _-.,;&?\"'"))
    for role, cues in (
        (OF_SECRET, SECRET_NAMES + NAME_ENDINGS + HEADERS + SCHEMES),
        (OF_STATUS, STATUS_NAMES + STATUS_VERBS),
        (OF_REQUEST, METHODS),
        (OF_REASON, REASONS),
    ):
        for cue, joint in itertools.product(cues, joints):
            tail = re.sub(b"[ _-]", joint, cue)
            # Any byte may stand before a cue of two.
            for before in range(256) if len(tail) < 3 else (SPACE,):
                spelled = (bytes([before]) + tail).rjust(4)
                slot = slot_of(spelled, len(spelled))
                roles[slot] |= role
                fourths[slot] |= 1 << (spelled[-4] & 7) if spelled[-4:].isalpha() else 0xFF
    return bytes(roles), bytes(fourths)


_ROLES, _FOURTHS = _filter()


def roles_of(text: Any, end: int) -> int:
    """The roles that a cue which ends at `end` might have. For nearly every token there is none."""
    end -= is_digit(text[end - 1])  # password2
    slot = slot_of(text, end)
    return _ROLES[slot] * (_FOURTHS[slot] >> (text[end - 4] & 7) & 1)


def cue_start(text: Any, start: int, end: int, cues: Any) -> int:
    """Where the first of `cues` that ends at `end` starts, or else `end`."""
    last = byte_at(text, end - 1, start, end)
    for cue in cues:
        if cue[len(cue) - 1] != last:  # No cue ends in one of the signs that stand for others.
            continue
        at, left = end, len(cue)
        while left:
            wanted, byte = cue[left - 1], byte_at(text, at - 1, start, end)
            if wanted == _UNDERSCORE:
                at -= at > start and is_among(byte, b"_-. ")
            elif wanted == SPACE and not is_alphanumeric(byte):
                pass
            elif wanted == byte or (wanted == DASH and byte == _UNDERSCORE):
                at -= 1
            else:
                break
            left -= 1
        if not left:
            return at
    return end


def ends_in(text: Any, start: int, end: int, cues: Any) -> bool:
    return cue_start(text, start, end, cues) < end
