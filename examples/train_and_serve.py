"""A trainer publishes while a server, in another process, answers. Needs the `serve` extra."""

import contextlib
import http.client
import json
import socket
import subprocess
import sys
import tempfile
import time
from typing import Any

from onlinew2v import Word2Vec
from onlinew2v.datasets import standard_library_prose

with socket.create_server(("127.0.0.1", 0)) as probe:
    PORT = probe.getsockname()[1]


def ask(path: str, version: int) -> Any:
    """The server's answer, once it has that version."""
    for _ in range(300):
        connection = http.client.HTTPConnection("127.0.0.1", PORT)
        with contextlib.suppress(ConnectionError), contextlib.closing(connection):
            connection.request("GET", path)
            if (answer := json.load(connection.getresponse())).get("version") == version:
                return answer
        time.sleep(0.1)
    raise TimeoutError("the server did not catch up")


model, texts = Word2Vec(replay=2, vectors="input"), list(standard_library_prose())
with tempfile.TemporaryDirectory() as folder:
    model.publish(folder)
    command = [sys.executable, "-m", "onlinew2v", "serve", folder, "--port", str(PORT)]
    with subprocess.Popen(command) as server:
        try:
            for part in range(4):
                model.learn_many(texts[part::4])
                answer = ask("/neighbours?word=year&topn=5", model.publish(folder))
                print(f"version {answer['version']}:", [word for word, _ in answer["neighbours"]])
        finally:
            server.terminate()
