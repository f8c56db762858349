#!/usr/bin/env python3
"""Run one Apache Kafka node on 127.0.0.1, for as long as a command runs or until interrupted.

    kafka_broker.py                         prints the node's addresses and waits
    kafka_broker.py pytest -m real_kafka    ends with the command's status

It needs Java 25 and Maven, which fetches Kafka once into ~/.cache/onlinew2v. The command finds
the node's folder in ONLINEW2V_TEST_KAFKA.
"""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

VARIABLE = "ONLINEW2V_TEST_KAFKA"
VERSION = "4.4.0"
USER, PASSWORD = "trainer", "the-test-password"
# MISNAMED tells its clients to go to the port named NOWHERE, where nothing listens.
LISTENERS = {
    "PLAINTEXT": "PLAINTEXT",
    "SSL": "SSL",
    "SASL_SSL": "SASL_SSL",
    "MISNAMED": "PLAINTEXT",
    "CONTROLLER": "PLAINTEXT",
}
SMALL_JVM = ["-Xmx400m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>onlinew2v</groupId><artifactId>test-broker</artifactId><version>1</version>
  <dependencies><dependency>
    <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
    <version>{VERSION}</version>
  </dependency></dependencies>
</project>"""
SETTINGS = """
process.roles=broker,controller
node.id=1
controller.listener.names=CONTROLLER
inter.broker.listener.name=PLAINTEXT
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
auto.create.topics.enable=false
message.max.bytes=10000000
# Tests send old timestamps, which the default retention would delete whenever it next looks.
log.retention.ms=-1
log.cleaner.backoff.ms=200
log.cleaner.dedupe.buffer.size=4000000
log.index.size.max.bytes=1000000
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS
sasl.enabled.mechanisms=SCRAM-SHA-256
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=\
org.apache.kafka.common.security.scram.ScramLoginModule required;
ssl.keystore.type=PKCS12
"""


def fetch() -> Path:
    """The folder of Kafka's jars."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "onlinew2v")
    jars = cache / f"kafka-{VERSION}"
    if not jars.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as draft:
            Path(draft, "pom.xml").write_text(POM)
            goal = ["dependency:copy-dependencies", "-DoutputDirectory=jars"]
            subprocess.run(["mvn", "--quiet", "--batch-mode", *goal], cwd=draft, check=True)
            Path(draft, "jars").rename(jars)
    return jars


def free_ports(names: list[str]) -> dict[str, int]:
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in names]
        return {name: each.getsockname()[1] for name, each in zip(names, servers, strict=True)}


class Node:
    """A node whose settings, data and process id are in a folder, so any process can restart it."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.certificate = self.folder / "certificate.pem"
        self._settings = self.folder / "server.properties"

    def port(self, listener: str) -> int:
        return json.loads((self.folder / "ports.json").read_text())[listener]

    def address(self, listener: str = "PLAINTEXT") -> str:
        return f"127.0.0.1:{self.port(listener)}"

    def process(self) -> psutil.Process:
        return psutil.Process(int((self.folder / "pid").read_text()))

    def create(self) -> None:
        (self.folder / "ports.json").write_text(json.dumps(free_ports([*LISTENERS, "NOWHERE"])))
        listeners = ",".join(f"{name}://{self.address(name)}" for name in LISTENERS)
        own = {
            "listeners": listeners,
            "advertised.listeners": listeners.replace(
                self.address("MISNAMED"), self.address("NOWHERE")
            ),
            "listener.security.protocol.map": ",".join(map(":".join, LISTENERS.items())),
            "controller.quorum.voters": f"1@{self.address('CONTROLLER')}",
            "log.dirs": self.folder / "data",
            "ssl.keystore.location": self._make_keys(),
            "ssl.keystore.password": PASSWORD,
        }
        self._settings.write_text(SETTINGS + "".join(f"{k}={v}\n" for k, v in own.items()))
        user = f"SCRAM-SHA-256=[name={USER},password={PASSWORD}]"
        arguments = ["format", "-t", "onlinew2v-test-node-0w", "-c", self._settings, "-S", user]
        if self._java("kafka.tools.StorageTool", *arguments).wait():
            raise RuntimeError(f"Kafka's storage was not formatted:\n{self._log()}")

    def _make_keys(self) -> Path:
        keys = self.folder / "keys.p12"
        store = ["-keystore", keys, "-storepass", PASSWORD, "-alias", "node"]
        identity = ["-keyalg", "EC", "-dname", "CN=127.0.0.1", "-ext", "SAN=IP:127.0.0.1"]
        for step in (
            ["-genkeypair", *identity],
            ["-exportcert", "-rfc", "-file", self.certificate],
        ):
            subprocess.run(["keytool", *step, *store], check=True, capture_output=True)
        return keys

    def _java(self, *arguments: str | Path) -> subprocess.Popen[bytes]:
        command = ["java", *SMALL_JVM, "-cp", fetch() / "*", *arguments]
        with (self.folder / "log").open("ab") as log:
            return subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)

    def _log(self) -> str:
        return (self.folder / "log").read_text()[-4000:]

    def start(self) -> None:
        """Return once the node takes connections."""
        java, deadline = self._java("kafka.Kafka", self._settings), time.monotonic() + 180
        (self.folder / "pid").write_text(str(java.pid))
        while java.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(ConnectionError):
                socket.create_connection(("127.0.0.1", self.port("PLAINTEXT"))).close()
                return
            time.sleep(0.2)
        raise RuntimeError(f"Kafka did not start:\n{self._log()}")

    def stop(self, how: int = signal.SIGKILL) -> None:
        with contextlib.suppress(FileNotFoundError, psutil.NoSuchProcess):
            process = self.process()
            process.send_signal(how)
            while process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.05)
        (self.folder / "pid").unlink(missing_ok=True)


def main(command: list[str]) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="kafka-") as folder:
        node = Node(folder)
        try:
            node.create()
            node.start()
            if command:
                return subprocess.run(command, env=os.environ | {VARIABLE: folder}).returncode
            for listener in ("PLAINTEXT", "SSL", "SASL_SSL"):
                print(f"{listener}: {node.address(listener)}")
            print(f"certificate: {node.certificate}\nSCRAM-SHA-256: {USER}, {PASSWORD}")
            print(f"{VARIABLE}={folder}", flush=True)
            signal.pause()
        except KeyboardInterrupt:
            return 130
        finally:
            node.stop()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
