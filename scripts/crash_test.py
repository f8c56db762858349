#!/usr/bin/env python3
"""Kill `onlinew2v train` with SIGKILL at random moments, and check what it has learned.

Every record holds an id of its own, so each id's count must end as exactly one.
"""

import argparse
import gzip
import itertools
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from killing import check, command, kill_repeatedly, while_writing

LINES_PER_ROTATION = 250


def static(folder: Path, kills: int) -> None:
    source, flags = (
        folder / "text.txt",
        ["--checkpoint-every", "0.05", "--half-life", "1e6", "--max-vocab-size", "2000"],
    )
    lines = [
        " ".join(f"w{int(random.paretovariate(0.3))}" for _ in range(20)) + "\n"
        for _ in range(20_000)
    ]
    with source.open("w") as file:
        for _ in range(3 * kills):
            file.writelines(lines)
    subprocess.run(command(source, folder / "whole", *flags), check=True, capture_output=True)
    landed = kill_repeatedly(
        command(source, folder / "killed", *flags), folder / "killed", kills, 0.1
    )
    subprocess.run(command(source, folder / "killed"), check=True, capture_output=True)
    is_same = (folder / "whole").read_bytes() == (folder / "killed").read_bytes()
    print(f"{landed} kills; identical to an uninterrupted run's checkpoint: {is_same}")
    if not (is_same and landed):
        sys.exit(1)


def rotated(folder: Path, kills: int, mode: str) -> None:
    if not (logrotate := shutil.which("logrotate") or shutil.which("logrotate", path="/usr/sbin")):
        sys.exit("logrotate is not installed")
    log, config, done = folder / "app.log", folder / "logrotate.conf", threading.Event()
    log.touch()
    config.write_text(f"{log} {{\n{mode}\ncompress\nrotate 999\n}}\n")
    config.chmod(0o644)

    def write(number: int) -> None:
        line = f"record id{number} of many\n".encode()
        with log.open("ab", buffering=0) as file:
            if mode == "copytruncate":
                file.write(line)
            else:  # In two halves, which a rename cannot part.
                file.write(line[:10])
                time.sleep(0.0005)
                file.write(line[10:])

    def rotate() -> None:
        while not done.wait(random.uniform(0.2, 1.2)):
            subprocess.run([logrotate, "-f", "-s", folder / "status", config], check=True)

    def write_and_rotate(number: int) -> None:
        if number == 0:
            rotator.start()
        write(number)

    rotator = threading.Thread(target=rotate, daemon=True)
    written = while_writing(
        write_and_rotate, log, folder / "m", kills, lambda: (done.set(), rotator.join())
    )
    files = [path.read_bytes() for path in folder.glob("app.log*")]
    text = b"".join(
        gzip.decompress(data) if data[:1] == b"\x1f" else data for data in files
    ).decode()
    surviving = {word for word in text.split() if word.startswith("id")}
    print(f"{len(files) - 1} rotations; ", end="")
    check(folder / "m", written, surviving if mode == "copytruncate" else None)


def compress_slowly(path: Path, target: Path) -> None:
    """In two steps, so that the trainer meets archives that are half written."""
    data = path.read_bytes()
    with gzip.open(target, "wb") as file:
        file.write(data[: len(data) // 2])
        file.flush()
        time.sleep(0.1)
        file.write(data[len(data) // 2 :])


def java(folder: Path, kills: int, rotated_name: str, temporary_suffix: str) -> None:
    """Logback and log4j2 rename the log between two lines, and compress it in another thread."""
    log, rotations = folder / "app.log", itertools.count()
    log.touch()
    (folder / "app-2.log").write_text("started\n")  # Another instance's.

    def archive(path: Path, name: str) -> None:
        compress_slowly(path, folder / f"{name}.gz")
        path.unlink()

    def write(number: int) -> None:
        with log.open("a") as file, (folder / "app-2.log").open("a") as other:
            file.write("started\n" * (file.tell() == 0) + f"record id{number} of many\n")
            other.write(f"record id-{number} of another\n")
        if random.random() < 1 / LINES_PER_ROTATION:
            name = rotated_name.format(next(rotations))
            moved = log.rename(folder / (name + temporary_suffix.format(time.monotonic_ns())))
            log.touch()
            archiver.submit(archive, moved, name)

    with ThreadPoolExecutor(1) as archiver:
        written = while_writing(write, log, folder / "m", kills, archiver.shutdown)
    print(f"{next(rotations)} rotations; ", end="")
    check(folder / "m", written)


def kubelet(folder: Path, kills: int) -> None:
    """CRI logs with split messages, behind a link for each run of a container that restarts."""
    links, pod = folder / "containers", folder / "pods" / "default_web_1234" / "web"
    links.mkdir()
    pod.mkdir(parents=True)
    runs, rotations = [], itertools.count()

    def start_container() -> None:
        runs.append(pod / f"{len(runs)}.log")
        runs[-1].touch()
        (links / f"web_default_web-{len(runs):064x}.log").symlink_to(runs[-1])

    def archive(paths: list[Path]) -> None:
        for path in filter(Path.exists, paths):
            compress_slowly(path, draft := Path(f"{path}.tmp"))
            draft.rename(f"{path}.gz")
            path.unlink()

    def write(number: int) -> None:
        with runs[-1].open("ab", buffering=0) as file:
            file.write(b"2027-01-04T09:00:00Z stdout P record i\n")
            file.write(b"2027-01-04T09:00:00Z stderr F a warning\n")
            file.write(b"2027-01-04T09:00:00Z stdout F d%d of many\n" % number)
        if random.random() < 1 / LINES_PER_ROTATION:
            archiver.submit(archive, list(pod.glob("*.log.*[0-9]")))  # The newest stays plain.
            runs[-1].rename(f"{runs[-1]}.20270104-{next(rotations):06}")
            runs[-1].touch()
        elif random.random() < 0.1 / LINES_PER_ROTATION:
            start_container()

    start_container()
    with ThreadPoolExecutor(1) as archiver:
        written = while_writing(
            write, links / "*.log", folder / "m", kills, archiver.shutdown, ["--format", "cri"]
        )
    print(f"{next(rotations)} rotations and {len(runs) - 1} restarts; ", end="")
    check(folder / "m", written)


SCENARIOS: dict[str, Callable[[Path, int], None]] = {
    "static": static,
    "rename": lambda folder, kills: rotated(folder, kills, "nocreate\ndelaycompress\nmissingok"),
    "copytruncate": lambda folder, kills: rotated(folder, kills, "copytruncate"),
    "spring-boot": lambda folder, kills: java(folder, kills, "app.log.2027-01-04.{}", "{}.tmp"),
    "log4j2": lambda folder, kills: java(folder, kills, "app-2027-01-04-{}.log", ""),
    "kubelet": kubelet,
}

if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("scenario", choices=SCENARIOS)
    arguments.add_argument("--kills", type=int, default=50)
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        SCENARIOS[options.scenario](Path(temporary), options.kills)
