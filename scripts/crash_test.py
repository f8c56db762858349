#!/usr/bin/env python3
"""Kill `onlinew2v train` with SIGKILL at random moments, and check what it has learned.

Every record holds an id of its own, so each id's count must end as exactly one.
"""

import argparse
import gzip
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from killing import check, command, kill_repeatedly, while_writing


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


def kafka(folder: Path, kills: int) -> None:
    from confluent_kafka import Producer
    from confluent_kafka.admin import AdminClient, NewTopic

    address, topic = os.environ.get("ONLINEW2V_TEST_KAFKA"), f"onlinew2v-{folder.name}"
    producer = Producer(
        {"bootstrap.servers": address} if address else {"test.mock.num.brokers": 1, "log_level": 0}
    )
    if address:
        admin = AdminClient({"bootstrap.servers": address})
        admin.create_topics([NewTopic(topic, 4)])[topic].result()
    broker = next(iter(producer.list_topics(topic, timeout=10).brokers.values()))
    source = f"kafka://{broker.host}:{broker.port}/{topic}"

    def write(number: int) -> None:
        producer.produce(topic, f"record id{number} of many", partition=number % 4)
        producer.flush(0)

    written = while_writing(write, source, folder / "m", kills, lambda: producer.flush(30))
    check(folder / "m", written)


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


SCENARIOS: dict[str, Callable[[Path, int], None]] = {
    "static": static,
    "kafka": kafka,
    "rename": lambda folder, kills: rotated(folder, kills, "nocreate\ndelaycompress\nmissingok"),
    "copytruncate": lambda folder, kills: rotated(folder, kills, "copytruncate"),
}

if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("scenario", choices=SCENARIOS)
    arguments.add_argument("--kills", type=int, default=50)
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        SCENARIOS[options.scenario](Path(temporary), options.kills)
