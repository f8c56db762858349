"""Bytes on disk: atomic replacement, compression, the msgpack container and its migrations."""
