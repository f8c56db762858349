"""Kill a publisher at random moments, while a reader checks every version that it is shown.

Each version is compared with a digest of the model that its publisher noted before writing it.
"""

import argparse
import itertools
import multiprocessing
import random
import sys
import tempfile
import time
from pathlib import Path

import xxhash

from onlinew2v import Word2Vec, WordVectors

WORDS = 3000


def digest(wv: WordVectors) -> str:
    words = sorted(wv.index_to_key)
    return xxhash.xxh3_64_hexdigest(" ".join(words).encode() + wv[words].tobytes())


def publish_for_ever(address: str, work: Path, seed: int) -> None:
    """From one old checkpoint each time, with snapshots, deltas, removals and deleted files."""
    model, rng = Word2Vec.load(work / "model"), random.Random(seed)
    for step in itertools.count():
        model.learn_one([f"new{seed}_{step}", *rng.sample(range(WORDS), rng.choice([5, 50, 900]))])
        (work / digest(model.wv)).touch()
        model.publish(address, keep=3, keep_for=0)


def watch(address: str, work: Path, done, versions) -> None:
    served = WordVectors.open(address)
    while not done.is_set():
        if served.refresh():  # An error ends the reader, and so fails the run.
            versions.value += 1
            if not (work / digest(served)).exists():
                sys.exit(f"version {served.version} is not one that was published")
        time.sleep(0.002)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address", help="an empty folder, or an address such as s3://bucket/name")
    parser.add_argument("--kills", type=int, default=50)
    arguments, forks = parser.parse_args(), multiprocessing.get_context("fork")
    with tempfile.TemporaryDirectory() as folder:
        work, done, versions = Path(folder), forks.Event(), forks.Value("i", 0)
        model = Word2Vec(min_count=1, max_vocab_size=WORDS, half_life=5000, vectors="input")
        model.learn_one(range(WORDS))
        model.save(work / "model")
        # Only children reach the folder, since object storage's client does not survive a fork.
        first = forks.Process(target=model.publish, args=[arguments.address])
        first.start()
        first.join()
        Word2Vec.load(work / "model")  # Its kernels are then loaded once, for all the children.
        reader = forks.Process(target=watch, args=(arguments.address, work, done, versions))
        reader.start()
        try:
            for kill in range(arguments.kills):
                seen = versions.value
                child = forks.Process(target=publish_for_ever, args=(arguments.address, work, kill))
                child.start()
                while versions.value == seen and child.is_alive() and reader.is_alive():
                    time.sleep(0.005)
                time.sleep(random.uniform(0, 0.15))
                child.kill()
                child.join()
                if child.exitcode > 0 or not reader.is_alive():
                    sys.exit("the publisher or the reader has failed")
        finally:
            done.set()
            reader.join()
        print(f"{arguments.kills} kills; the reader saw {versions.value} versions, all whole")
        sys.exit(reader.exitcode)


if __name__ == "__main__":
    main()
