"""Drive a `FileSource` as the run loop does, but collect words in place of learning them."""

import collections

import msgpack

from onlinew2v.storage.compression import compressing
from onlinew2v.stream import FileSource
from onlinew2v.stream.records.formats import BadRecord


def append(path, text):
    with open(path, "ab") as file:
        file.write(text.encode())


def lines(prefix, count, start=0):
    return "".join(f"{prefix}{number}\n" for number in range(start, start + count))


def once(*texts):
    return dict.fromkeys(" ".join(texts).split(), 1)


def compress(path, target):
    with open(target, "wb") as file, compressing(file, target) as writer:
        writer.write(path.read_bytes())
    path.unlink()


class Trainer:
    """`words` and `position` are what a checkpoint would hold."""

    prepare = None

    def __init__(self, *patterns, position=None, **options):
        self.patterns, self.options = patterns, options
        self.words, self.position = collections.Counter(), position
        self.healths = []
        self.source = None

    def start(self, follow=True):
        if self.source:
            self.source.close()
        self.source = FileSource(*self.patterns, follow=follow, **self.options)
        self.healths.append(self.source.health)
        self.source.prepare_with(self.prepare)
        self.source.start(self.position)
        return self

    def step(self):
        if chunk := self.source.read():
            for record in filter(None, chunk):
                text = "BAD" if isinstance(record, BadRecord) else record
                self.words.update((text.decode() if isinstance(text, bytes) else text).split())
            self.source.advance(len(chunk))
        return chunk

    def catch_up(self):
        """Two whole looks in a row find nothing."""
        idle = 0
        while idle < 3:
            idle = 0 if self.step() else idle + 1
        return self.words

    def save(self):
        self.position = msgpack.unpackb(msgpack.packb(self.source.position()))

    def run(self):
        """One run without `follow`."""
        self.start(follow=False)
        try:
            while self.step() is not None:
                pass
        finally:
            self.save()
        return self.words

    def total(self, counter):
        return sum(getattr(health, counter) for health in self.healths)
