"""Run a command beside an S3 server on loopback: `python scripts/with_s3.py pytest`.

The server is SeaweedFS, with dummy keys and its telemetry off. It is taken from the PATH, or else
installed from conda-forge with micromamba. The command finds it in TEST_S3_ENDPOINT, and the
server and its data are gone when the command ends.
"""

import contextlib
import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HOST, BUCKET, KEY, SECRET = "127.0.0.1", "test", "dummy", "dummy"
PREFIX = Path(__file__).resolve().parent.parent / ".venv" / "seaweedfs"
SERVICES = ("master", "volume", "filer", "s3")


def find_server() -> str:
    installed = PREFIX / "bin" / "weed"
    if found := shutil.which("weed") or shutil.which(installed):
        return found
    if not shutil.which("micromamba"):
        sys.exit("put SeaweedFS's `weed` on the PATH, or install micromamba")
    command = ["micromamba", "create", "-qy", "-p", str(PREFIX), "-c", "conda-forge", "seaweedfs"]
    subprocess.run(command, check=True)
    return str(installed)


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def answers(port: int, method: str, path: str, body: bytes = b"") -> bool:
    with contextlib.closing(http.client.HTTPConnection(HOST, port, timeout=30)) as connection:
        try:
            connection.request(method, path, body)
            return connection.getresponse().status < 400
        except OSError:
            return False


def server_command(folder: str, ports: dict[str, int]) -> list[str]:
    identity = {
        "name": "tests",
        "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    Path(folder, "s3.json").write_text(json.dumps({"identities": [identity]}))
    return [
        *(find_server(), "server", "-s3", f"-dir={folder}", f"-s3.config={folder}/s3.json"),
        *(f"-ip={HOST}", f"-ip.bind={HOST}", "-master.telemetry=false", "-s3.port.iceberg=0"),
        *(f"-filer.localSocket={folder}/filer.sock", f"-s3.localSocket={folder}/s3.sock"),
        *("-master.volumeSizeLimitMB=1000", "-volume.max=50", "-master.raftHashicorp"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]


def main() -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # So that the server is stopped.
    names = [f"{service}.port{kind}" for service in SERVICES for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/log", "wb") as log:
        server = subprocess.Popen(server_command(folder, ports), stdout=log, stderr=log, cwd=folder)
        try:
            deadline = time.monotonic() + 120
            # Writing a file makes the bucket, and shows that the volumes are up.
            while not (
                answers(ports["s3.port"], "GET", "/healthz")
                and answers(ports["filer.port"], "PUT", f"/buckets/{BUCKET}/ready", b"yes")
            ):
                if server.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"the S3 server did not start:\n{Path(log.name).read_text()[-3000:]}")
                time.sleep(0.2)
            endpoint = {"TEST_S3_ENDPOINT": f"http://{HOST}:{ports['s3.port']}"}
            return subprocess.run(sys.argv[1:], env=os.environ | endpoint).returncode
        finally:
            server.kill()
            server.wait()


if __name__ == "__main__":
    sys.exit(main())
