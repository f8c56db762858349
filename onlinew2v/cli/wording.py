"""Put the library's messages into the command line's terms."""

import re
from collections.abc import Mapping

# An argument in backticks, with or without a value; or bare, where it cannot be a plain word.
_VALUE = r"'[^'\n]*'|\([^()\n]*\)|[\w.+-]*\w"
_ARGUMENT = re.compile(
    rf"`(?P<quoted>\w+)(?:=(?P<quoted_value>[^`]+))?`"
    rf"|(?<![^ ])(?P<bare>[a-z]+(?:_[a-z]+)+|[a-z]+(?==))(?:=(?P<value>{_VALUE}))?"
    r"(?=[,;.:]?(?: |$))"
)


def with_flags(message: str, flags: Mapping[str, str]) -> str:
    """`flags` gives each argument's flag: "pass `skip_bad=True`" becomes "pass --skip-bad"."""

    def as_flag(match: re.Match[str]) -> str:
        name, value = match["quoted"] or match["bare"], match["quoted_value"] or match["value"]
        if name not in flags:
            return match[0]
        if value in (None, "True"):
            return flags[name]
        if value == "False":
            return f"--no-{flags[name][2:]}"
        typed = "none" if value == "None" else value.strip("'\"()").replace(", ", ",")
        return f"{flags[name]} {typed}"

    return _ARGUMENT.sub(as_flag, message)


def as_help(description: str) -> str:
    """An argument's description without Python's notation."""
    return description.replace("`None`", "none").replace('`"', "").replace('"`', "")


def printable(message: str) -> str:
    """One line, in which a file's name or a record's text cannot control the terminal."""
    line = " ".join(message.splitlines())
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)
