"""Take a container's own messages out of Docker's JSON logs and Kubernetes' CRI logs.

Both runtimes split a long message over several lines, between which the other stream may write.
"""

import json
from collections.abc import Callable
from typing import Any

from onlinew2v.stream.records.ending import Ending
from onlinew2v.stream.records.formats import BadRecord

# A message's stream, its bytes, and whether more of it follows.
_Part = tuple[Any, bytes, bool]
# After this many lines of the other stream, the rest of a split message is not coming.
_MAX_LINES_BETWEEN_PARTS = 1000


def _docker_part(line: bytes) -> _Part | BadRecord:
    try:
        entry = json.loads(line)
        message = entry["log"].encode("utf-8", "surrogatepass")
        return str(entry.get("stream")), message, not message.endswith(b"\n")
    except ValueError, LookupError, TypeError, AttributeError, RecursionError:
        return BadRecord("it is not a line of Docker's JSON log (see `format`)")


def _cri_part(line: bytes) -> _Part | BadRecord:
    line = line.removesuffix(b"\n").removesuffix(b"\r")
    fields = line.split(b" ", 3)  # Time, stream, tags and message.
    tag = fields[2].partition(b":")[0] if len(fields) > 2 else b""
    if tag not in (b"P", b"F") or fields[1] not in (b"stdout", b"stderr"):
        return BadRecord("it is not a line of a CRI log (see `format`)")
    return fields[1], b"".join(fields[3:]), tag == b"P"


_READERS: dict[str | None, Callable[[bytes], _Part | BadRecord]] = {
    "docker": _docker_part,
    "cri": _cri_part,
}
CONTAINER_KINDS = tuple(_READERS)


def read_messages(
    kind: str | None, lines: list[bytes], ending: Ending
) -> tuple[list[Any], list[int]]:
    """The whole messages in some lines, and for each the number of lines that are done with it.

    No line counts as done while a message is open, so a position never falls inside one.
    """
    read_part, done = _READERS[kind], 0
    messages: list[Any] = []
    ends: list[int] = []
    open_parts: dict[Any, list[bytes]] = {}
    last_seen: dict[Any, int] = {}
    for number, line in enumerate(lines, 1):
        part = None if line.isspace() else read_part(line)
        if isinstance(part, tuple):
            stream, data, is_partial = part
            if is_partial:
                open_parts.setdefault(stream, []).append(data)
                last_seen[stream] = number
            else:
                messages.append(b"".join([*open_parts.pop(stream, ()), data]))
        else:
            messages.append(part)
        for stream in list(open_parts):
            is_last = number == len(lines) and ending >= Ending.AT_REST
            if is_last or number - last_seen[stream] > _MAX_LINES_BETWEEN_PARTS:
                messages.append(b"".join(open_parts.pop(stream)))
        if not open_parts:
            ends += [done] * (len(messages) - len(ends) - 1) + [number]
            done = number
    return messages[: len(ends)], ends
