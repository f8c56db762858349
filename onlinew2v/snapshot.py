"""Pickles of format version 1 name their vectors' classes in this module, so it must stay."""

from onlinew2v.vectors.snapshot import Column, Snapshot

__all__ = ["Column", "Snapshot"]
