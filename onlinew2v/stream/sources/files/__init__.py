"""Files, globs and folders, followed through log rotation. docs/files.md has the rules.

Names change and inodes are reused, but a log's bytes survive renaming, copying and compression.
So the position is a set of bookmarks, each a hash of all that was learned from one file, and a
file is read on from the farthest bookmark that it fits.

source     `FileSource`                     siblings   the unmatched files beside a log
listing    which files the patterns match   rotations  which of those are the log's own
scanner    one look at every file           logs       what is remembered about them
reader     one file, from its bookmark      stamps     names with a number or date in them
cursor     its records                      losses     what became of a missing file
identity/  knowing a file by its content    troubles   files that cannot be read now
sharing    parts for a cluster              version_1  positions in the first format
"""

from onlinew2v.stream.sources.files.source import FileSource

__all__ = ["FileSource"]
