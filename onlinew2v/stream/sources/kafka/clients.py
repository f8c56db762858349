"""librdkafka's clients: their settings, their secrets, and the causes of their failures."""

import functools
import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from onlinew2v.errors import SettingsError
from onlinew2v.extras import require
from onlinew2v.storage.atomic import StrPath

logger = logging.getLogger("onlinew2v")

REQUEST_SECONDS = 5.0
_SECRET = re.compile(
    r"password|secret|jaas|key\.pem|oauthbearer\.config|passphrase|private|user\.info|auth\.token"
)
_DEFAULTS = {
    "isolation.level": "read_committed",
    "fetch.queue.backoff.ms": 10,
    "fetch.wait.max.ms": 100,
}
_ESSENTIAL = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "auto.offset.reset": "error",  # Anything else skips or replays in silence.
    "enable.partition.eof": True,
}
_FAILURE = re.compile(r"\[thrd:[^\]]*\]: (?:\w+://)?(\S+?)/(?:\d+|bootstrap): (.*)", re.S)


def read_properties(path: StrPath) -> dict[str, str]:
    """Read librdkafka's settings from a file with one `key=value` a line."""
    try:
        lines = Path(path).read_text("utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8 text") from None
    properties = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if line and line[0] not in "#!":
            if not (match := re.fullmatch(r"([\w.-]+)\s*[=:]\s*(.*)", line)):
                # The line is not shown, as it may be a secret.
                raise SettingsError(f"{path}, line {number}: expected key=value")
            properties[match[1].lower()] = match[2]
    return properties


def without_secrets(text: object, config: Mapping[str, Any]) -> str:
    """A message with the secret values of these settings masked."""
    secrets = [str(value) for key, value in config.items() if value and _SECRET.search(key)]
    pattern = "|".join(map(re.escape, sorted(secrets, key=len, reverse=True)))
    return re.sub(pattern, "[secret]", str(text)) if secrets else str(text)


class Clients:
    """A consumer that only fetches, and an admin client whose questions wait behind no fetch."""

    def __init__(self, brokers: str, config: Mapping[str, Any], group: str) -> None:
        if "sasl.jaas.config" in config:
            raise SettingsError("sasl.jaas.config is Java's; set sasl.username and sasl.password")
        self.kafka = require("confluent_kafka", "kafka")
        self.admin_api = require("confluent_kafka.admin", "kafka")
        self.codes = self.kafka.KafkaError
        self.brokers, self.group, self._config = brokers, group, config
        self.request_seconds = REQUEST_SECONDS
        self.is_refused = False  # Our credentials or the broker's certificate were not accepted.
        self._failures: dict[str, str] = {}  # By address, why a connection last failed.
        relay = logging.Logger("librdkafka")
        relay.addFilter(self._on_log)
        ours = {"bootstrap.servers": brokers, "error_cb": self._on_error, "logger": relay}
        self._settings = _DEFAULTS | dict(config) | _ESSENTIAL | ours | {"group.id": group}
        self.admin = self._new(self.admin_api.AdminClient)

    @functools.cached_property
    def consumer(self) -> Any:
        """Made on first use, since a cluster's coordinator needs none."""
        return self.new_consumer()

    def new_consumer(self) -> Any:
        """A consumer that its caller must close."""
        return self._new(self.kafka.Consumer)

    @property
    def isolation(self) -> Any:
        """Whether the messages of open and aborted transactions are visible."""
        return self.kafka.IsolationLevel[str(self._settings["isolation.level"]).upper()]

    def _new(self, kind: Any) -> Any:
        try:
            return kind(self._settings | {"allow.auto.create.topics": False})
        except self.kafka.KafkaException as error:
            raise SettingsError(f"Kafka settings: {self.cause(error.args[0])}") from None

    def partition(self, key: str, *offset: int) -> Any:
        """librdkafka's form of "topic/number"."""
        topic, _, number = key.rpartition("/")
        return self.kafka.TopicPartition(topic, int(number), *offset)

    def cause(self, error: Any) -> str:
        """What one of librdkafka's errors says."""
        return without_secrets(error.str(), self._config)

    def _on_log(self, record: logging.LogRecord) -> bool:
        """A request that fails only says so. Why its connection failed is in the log."""
        message = without_secrets(record.getMessage(), self._config)
        if message.startswith("FAIL") and (failure := _FAILURE.search(message)):
            address, cause = failure.groups()
            if "Disconnected" not in cause or "failed" not in self._failures.get(address, ""):
                self._failures[address] = cause
        logger.debug("%s", message)
        return False

    def _on_error(self, error: Any) -> None:
        self.is_refused |= error.fatal() or error.code() in (
            self.codes._AUTHENTICATION,
            self.codes._SSL,
        )

    def connection_failure(self, address: str | None = None) -> str:
        """Why the broker at this address, or every broker, does not answer."""
        causes = {at: cause for at, cause in dict(self._failures).items() if address in (None, at)}
        if not causes:
            return f"no answer from {address or self.brokers} within {self.request_seconds:g} s"
        text = "; ".join(f"{at}: {cause}" for at, cause in list(causes.items())[-3:])
        if "closed by peer" in text or "reset by peer" in text:
            protocol = self._config.get("security.protocol", "PLAINTEXT")
            text += f". If it is running, does that listener use security.protocol={protocol}?"
        return text

    def forget_failures(self) -> None:
        """Every broker has answered."""
        self._failures.clear()
        self.is_refused = False

    def close_consumer(self) -> None:
        """Close the consumer, if there is one."""
        if "consumer" in vars(self):
            self.consumer.close()

    def close_admin(self) -> None:
        """Close the admin client, which no thread may be using."""
        self.admin = None
