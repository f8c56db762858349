"""Join known phrases without Numba, exactly as `core/passes/phrasing.py` does while learning."""

from collections.abc import Container


def spans_of(tokens: list[str]) -> list[str]:
    """The spelling of every run of tokens that could be a phrase."""
    twos = list(map("_".join, zip(tokens, tokens[1:], strict=False)))
    return twos + list(map("_".join, zip(twos, tokens[2:], strict=False)))


def join_phrases(tokens: list[str], phrases: Container[str]) -> list[str]:
    """From left to right, take the longest phrase that starts at each token."""
    joined, at = [], 0
    while at < len(tokens):
        runs = (tokens[at : at + 3], tokens[at : at + 2])
        run = next((run for run in runs if "_".join(run) in phrases), tokens[at : at + 1])
        joined.append("_".join(run))
        at += len(run)
    return joined
