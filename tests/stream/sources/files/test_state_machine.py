"""Do to a folder what writers and rotators do, and stop or kill the trainer at any point."""

import itertools
import os
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from file_readers import Trainer, append, compress
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from onlinew2v.stream.records import framing
from onlinew2v.stream.sources.files import cursor

EXAMPLES = int(os.environ.get("ONLINEW2V_TEST_EXAMPLES", 60))
ANY_NAMES = ["{log}.2027-01-04.{n}", "app-2027-01-04-{n}.log", "app.{n}.log", "old{n}", "{n} é.bak"]
PICK = st.integers(0, 20)


@dataclass(eq=False)
class Stream:
    """What a writer put in one file, from its creation to its rotation."""

    is_known: bool = False  # A checkpoint holds a line that is its own.
    unfinished: str = ""


@dataclass(eq=False)
class File:
    path: Path
    stream: Stream
    ids: list = field(default_factory=list)


class Folder(RuleBasedStateMachine):
    @initialize(
        source=st.sampled_from(["folder", "file", "glob", "link"]),
        banner=st.sampled_from([0, 1, 40]),
    )
    def begin(self, source, banner):
        self.root = Path(tempfile.mkdtemp())
        self.logs, self.away, link = (self.root / name for name in ("logs", "away", "current"))
        self.logs.mkdir()
        self.away.mkdir()
        self.kind, self.banner, self.numbers = source, "banner\n" * banner, itertools.count()
        self.rotated, self.moved, self.strangers = [], [], []
        self.must_report = self.has_destroyed = False
        self.open_log(self.logs / "app.log")
        link.symlink_to(self.live.path)
        if source != "folder":
            self.strangers = [self.logs / name for name in ("other.txt", "app-2.log", "app2.log")]
            self.strangers = self.strangers[: 1 if source == "glob" else 3]
            for path in self.strangers:
                path.write_text(self.banner)
        patterns = {"folder": self.logs, "file": self.live.path, "glob": self.logs / "*.log"}
        self.trainer = Trainer(patterns.get(source, link)).start()
        self.catch_up()

    def open_log(self, path):
        path.write_text(self.banner)
        self.live = File(path, Stream())

    def new_path(self, file, pick, suffix=""):
        """Only a name can tie a file to its log if none of its content was ever seen."""
        is_free = self.kind == "folder" or file.stream.is_known
        form = ANY_NAMES[pick % len(ANY_NAMES)] if is_free else "{log}.{n}"
        return self.logs / (
            form.format(log=self.live.path.name, n=next(self.numbers) + 10) + suffix
        )

    def finish_line(self, file):
        append(file.path, file.stream.unfinished)
        if file.stream.unfinished:
            file.ids.append(self.half_id)
        file.stream.unfinished = ""

    @rule(count=st.sampled_from([1, 2, 30]), cut=st.sampled_from([0, 0, 1, 3]))
    def write(self, count, cut):
        self.finish_line(self.live)
        ids = [f"id{next(self.numbers)}." for _ in range(count)]
        text = "".join(f"{id}\n" for id in ids)
        if cut:
            self.half_id, self.live.stream.unfinished = ids.pop(), text[-cut:]
        append(self.live.path, text[: len(text) - cut])
        self.live.ids += ids

    @rule()
    def write_to_strangers(self):
        for path in self.strangers:
            append(path, f"stranger{next(self.numbers)}\n")

    @rule(name=PICK, look=st.booleans())
    def rotate_by_renaming(self, name, look):
        old, path = self.live, self.live.path
        old.path = path.rename(self.new_path(old, name))
        self.rotated.append(old)
        self.open_log(path)
        if look:
            self.trainer.step()
        self.finish_line(old)

    @rule(name=PICK, look=st.booleans())
    def copy_and_truncate(self, name, look):
        self.finish_line(self.live)
        self.copy_of(self.live, name)
        if look:  # The trainer reads lines that the copy lacks.
            self.write(2, 0)
            self.has_destroyed = True
            self.trainer.catch_up()
        self.open_log(self.live.path)

    def copy_of(self, file, name):
        target = self.new_path(file, name)
        shutil.copy(file.path, target)
        self.rotated.append(File(target, file.stream, list(file.ids)))

    @precondition(lambda self: self.kind == "link")
    @rule()
    def relink(self):
        self.finish_line(self.live)
        self.catch_up()
        self.former_ids = getattr(self, "former_ids", []) + self.live.ids
        self.open_log(self.logs / f"target{next(self.numbers)}.log")
        (self.root / "current").unlink()
        (self.root / "current").symlink_to(self.live.path)
        self.catch_up()

    @precondition(lambda self: self.rotated)
    @rule(pick=PICK, name=PICK, how=st.sampled_from(["rename", "copy", "touch", ".gz", ".zst"]))
    def change_a_rotation(self, pick, name, how):
        file = self.rotated[pick % len(self.rotated)]
        if how == "touch":
            file.path.touch()
        elif how == "copy":
            self.copy_of(file, name)
        elif how == "rename":
            file.path = file.path.rename(self.new_path(file, name))
        elif file.path.read_bytes()[:1] not in (b"\x1f", b"\x28"):
            compress(file.path, target := self.new_path(file, name, how))
            file.path = target

    @precondition(lambda self: self.rotated)
    @rule(pick=PICK, is_deleted=st.booleans())
    def remove_a_rotation(self, pick, is_deleted):
        file = self.rotated.pop(pick % len(self.rotated))
        self.has_destroyed = True
        if is_deleted:
            file.path.unlink()
        else:
            file.path = file.path.rename(self.away / file.path.name)
            self.moved.append(file)

    @precondition(lambda self: self.moved and self.kind == "folder")
    @rule()
    def bring_one_back(self):
        file = self.moved.pop()
        file.path = file.path.rename(self.logs / file.path.name)
        self.rotated.append(file)

    @rule()
    def delete_the_log(self):
        self.must_report |= self.live.stream.is_known
        self.has_destroyed = True
        self.live.path.unlink()
        self.open_log(self.live.path)

    @rule()
    def hide_the_folder_for_a_moment(self):
        hidden = self.logs.rename(self.root / "hidden")
        self.trainer.catch_up()
        hidden.rename(self.logs)

    @rule(steps=st.integers(1, 3), saves=st.booleans())
    def learn_a_little(self, steps, saves):
        for _ in range(steps):
            self.trainer.step()
        if saves:
            self.save()

    @rule()
    def catch_up(self):
        self.trainer.catch_up()
        self.save()
        self.live.stream.is_known |= bool(self.live.ids)

    def save(self):
        self.trainer.save()
        self.saved_words = self.trainer.words.copy()

    @rule(is_killed=st.booleans())
    def restart(self, is_killed):
        if not is_killed:
            self.save()
        self.trainer.words = self.saved_words.copy()
        self.trainer.start()

    @invariant()
    def nothing_is_learned_twice_or_in_part_or_from_a_stranger(self):
        words = {word: count for word, count in self.trainer.words.items() if word != "banner"}
        assert {word: count for word, count in words.items() if count > 1} == {}
        assert [word for word in words if word[:2] + word[-1] != "id."] == []

    def teardown(self):
        if not hasattr(self, "saved_words"):
            return
        try:
            self.finish_line(self.live)
            self.save()
            words = self.trainer.run()
            self.nothing_is_learned_twice_or_in_part_or_from_a_stranger()
            existing = [id for file in (self.live, *self.rotated) for id in file.ids]
            assert [id for id in existing + getattr(self, "former_ids", []) if not words[id]] == []
            if self.must_report:
                assert self.trainer.total("losses") > 0
            if not self.has_destroyed:
                assert self.trainer.total("lost") == 0
        finally:
            self.trainer.source.close()
            shutil.rmtree(self.root)


@pytest.mark.timeout(0)
@pytest.mark.parametrize("reads_ahead", [False, True])
def test_each_line_that_still_exists_is_learned_exactly_once(monkeypatch, reads_ahead):
    monkeypatch.setattr(framing, "BATCH_BYTES", 100)
    if reads_ahead:
        monkeypatch.setattr(cursor, "SHARED_BATCH_BYTES", 20)
        monkeypatch.setattr(Trainer, "prepare", list)
    limits = settings(
        max_examples=EXAMPLES,
        stateful_step_count=30,
        deadline=None,
        derandomize=True,
        database=None,
        phases=[Phase.generate],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Folder, settings=limits)
