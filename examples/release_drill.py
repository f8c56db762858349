"""A trainer and two servers go through a spam flood, a rollback, a promotion and a `forget`.

It needs the `serve` extra. To go through object storage, give an address such as s3://bucket/name.
"""

import contextlib
import http.client
import json
import random
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from onlinew2v import Word2Vec, WordVectors, folder_status, promote, rollback
from onlinew2v.datasets import standard_library_prose
from onlinew2v.stream import forget

SPAM = ["file", "crypto", "viagra", "casino", "jackpot", "winner"]
stack = contextlib.ExitStack()


def start(*arguments: object) -> None:
    process = subprocess.Popen([sys.executable, "-m", "onlinew2v", *map(str, arguments)])
    stack.enter_context(process)
    stack.callback(process.terminate)


def start_server() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    start("serve", vectors, "--port", port)
    return port


def ask(port: int, path: str) -> tuple[int, Any]:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        try:
            connection.request("GET", path)
            response = connection.getresponse()
        except ConnectionError:
            return 0, None
        return response.status, json.load(response)


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the drill is stuck")
        time.sleep(0.02)


def follow(step: str, path: str, is_right: Callable[[int, Any], bool], since: float) -> None:
    wait_until(lambda: all(is_right(*ask(port, path)) for port in ports))
    print(f"{step}: both servers followed after {time.time() - since:.2f} s", flush=True)


def follow_live(step: str) -> None:
    status = folder_status(vectors)
    live = next(version for version in status.versions if version.number == status.live)
    follow(step, "/version", lambda _, answer: answer["version"] == live.number, live.live_at or 0)


def feed(lines: list[str], last_word: str) -> None:
    """Add lines to the stream, and wait for the version that has all of them, live or not."""
    (work / "draft").write_text("\n".join([*lines, f"{last_word} " * 3, ""]))
    (work / "draft").rename(work / "stream" / f"{last_word}.txt")
    wait_until(lambda: last_word in WordVectors.open(vectors, newest().number))


def newest() -> Any:
    return folder_status(vectors).versions[-1]


def keep_asking() -> None:
    while not done.wait(0.02):
        statuses.extend(ask(port, "/neighbours?word=file")[0] for port in ports)


with stack:
    work = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    vectors = sys.argv[1] if len(sys.argv) > 1 else str(work / "vectors")
    ports = [start_server(), start_server()]  # They wait for the first version.

    texts = [" ".join(text.split()) for text in standard_library_prose()]
    random.Random(0).shuffle(texts)
    model = Word2Vec()
    model.learn_many(texts[200:])
    model.publish(vectors)
    model.save(work / "model.w2v")
    (work / "stream").mkdir()
    start(
        *("train", work / "stream", "--follow", "--model", work / "model.w2v"),
        *("--publish", vectors, "--publish-every", 0.3, "--max-drift", 0.5),
    )
    wait_until(lambda: all(ask(port, "/ready")[0] == 200 for port in ports))
    wait_until(lambda: folder_status(vectors).live > 1)

    statuses: list[int] = []
    done, client = threading.Event(), threading.Thread(target=keep_asking)
    client.start()
    stack.callback(client.join)
    stack.callback(done.set)

    feed(texts[:200], "end_of_text")
    assert folder_status(vectors).held_count == 0
    follow_live("ordinary text passes")

    good = folder_status(vectors).live
    feed([" ".join(random.Random(line).sample(SPAM, 6)) for line in range(6500)], "end_of_spam")
    print("the flood is held:", newest().held)
    assert folder_status(vectors).live == good
    assert all(ask(port, "/vector?word=viagra")[0] == 404 for port in ports)

    assert rollback(vectors) < good  # onlinew2v rollback VECTORS
    follow_live("rollback")

    assert promote(vectors) > good  # onlinew2v promote VECTORS, overruling the gate.
    follow_live("promotion")
    assert all(ask(port, "/vector?word=viagra")[0] == 200 for port in ports)

    # onlinew2v forget MODEL WORD... --forever. The servers follow before the files are rewritten.
    asked_at, pool = time.time(), stack.enter_context(ThreadPoolExecutor())
    forgetting = pool.submit(forget, work / "model.w2v", SPAM[1:], forever=True)
    follow("forget", "/vector?word=viagra", lambda status, _: status == 404, asked_at)
    assert forgetting.result().removed == len(SPAM[1:])

assert set(statuses) == {200}, set(statuses)
print(f"{len(statuses)} requests meanwhile, and none failed")
