"""Ask the brokers which partitions there are, and how far each reaches.

A survey waits for brokers that do not answer, so it is taken beside the thread that learns.
"""

import concurrent.futures
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from onlinew2v.stream.sources.kafka.clients import Clients

_NO_OFFSET = -1


@dataclass(frozen=True)
class Problem:
    """Why something cannot be read. Waiting does not help against a lasting one."""

    cause: str
    is_lasting: bool = False


@dataclass(frozen=True)
class Extent:
    """The offsets that a partition holds."""

    low: int
    high: int
    """With transactions, where the first one that is still open begins."""
    at_time: int
    """The first offset from the time that was asked for; `high` if there is none."""


@dataclass
class Survey:
    """What the brokers said. Partitions are named "topic/number"."""

    unreachable: Problem | None = None
    partitions: dict[str, list[str]] = field(default_factory=dict)
    """By topic, for the topics that could be listed."""
    topic_ids: dict[str, str] = field(default_factory=dict)
    extents: dict[str, Extent] = field(default_factory=dict)
    problems: dict[str, Problem] = field(default_factory=dict)
    """By topic or partition."""


def topic_of(key: str) -> str:
    """The topic of "topic/number"."""
    return key.rpartition("/")[0]


def problem_of(clients: Clients, error: Any) -> Problem:
    """What an error about a topic or a partition means."""
    codes = clients.codes
    if error.code() == codes.TOPIC_AUTHORIZATION_FAILED:
        return Problem(f"{clients.cause(error)}; this user needs permission to READ it", True)
    lasting = (codes.UNKNOWN_TOPIC_OR_PART, codes.TOPIC_EXCEPTION)
    return Problem(clients.cause(error), error.code() in lasting)


def find_topic_ids(clients: Clients, topics: Collection[str], seconds: float) -> dict[str, str]:
    """The ids of the topics that have one. A topic that is made again gets another."""
    request = clients.kafka.TopicCollection(list(topics))
    answers = clients.admin.describe_topics(request, request_timeout=seconds)
    ids = {name: each.result().topic_id for name, each in answers.items() if not each.exception()}
    return {name: str(id) for name, id in ids.items() if id.get_least_significant_bits()}


def take_survey(
    clients: Clients, topics: Sequence[str], only: Collection[str] | None, times: Mapping[str, int]
) -> Survey:
    """Look at the topics, or `only` at some partitions. `times` are those to find offsets for."""
    survey, admin = Survey(), clients.admin
    leaders: dict[str, str] = {}
    has_controller = False
    for topic in topics:
        try:
            cluster = admin.list_topics(topic, clients.request_seconds)
        except clients.kafka.KafkaException:
            admin.poll(0)  # Brings the causes.
            return Survey(Problem(clients.connection_failure(), clients.is_refused))
        has_controller = cluster.controller_id in cluster.brokers
        leaders |= _list_partitions(clients, cluster, topic, only, survey)
    if has_controller and survey.partitions:
        survey.topic_ids = find_topic_ids(clients, survey.partitions, clients.request_seconds)
    _find_extents(clients, leaders, times, survey)
    if len(survey.extents) == len(leaders):
        clients.forget_failures()
    return survey


def _list_partitions(
    clients: Clients, cluster: Any, topic: str, only: Collection[str] | None, survey: Survey
) -> dict[str, str]:
    """Note a topic's partitions, and return the address of each one's leader."""
    metadata, leaders = cluster.topics[topic], {}
    if metadata.error is not None:
        survey.problems[topic] = problem_of(clients, metadata.error)
        return {}
    survey.partitions[topic] = [f"{topic}/{number}" for number in sorted(metadata.partitions)]
    for number, partition in metadata.partitions.items():
        if only is not None and f"{topic}/{number}" not in only:
            continue
        if leader := cluster.brokers.get(partition.leader):
            leaders[f"{topic}/{number}"] = f"{leader.host}:{leader.port}"
        else:
            survey.problems[f"{topic}/{number}"] = Problem("it has no leader")
    return leaders


def _find_extents(
    clients: Clients, leaders: dict[str, str], times: Mapping[str, int], survey: Survey
) -> None:
    spec = clients.admin_api.OffsetSpec
    questions = [
        dict.fromkeys(leaders, spec.earliest()),
        dict.fromkeys(leaders, spec.latest()),
        {key: spec.for_timestamp(times[key]) for key in leaders if key in times},
    ]
    answers = [_ask_offsets(clients, question, leaders) for question in questions]
    concurrent.futures.wait([future for each in answers for future in each.values()])
    clients.admin.poll(0)
    for key, address in leaders.items():
        futures = [each[key] for each in answers if key in each]
        errors = [future.exception().args[0] for future in futures if future.exception()]
        if errors and errors[0].code() > 0:  # The broker's own answer, and not a silence.
            survey.problems[key] = problem_of(clients, errors[0])
        elif extent := not errors and _extent(*(future.result().offset for future in futures)):
            survey.extents[key] = extent
        else:
            survey.problems[key] = Problem(
                f"its leader is advertised at {address}, and does not answer there"
                f" ({clients.connection_failure(address)})"
            )


def _extent(low: int, high: int, at_time: int = _NO_OFFSET) -> Extent | None:
    """A request that timed out leaves an offset below even `_NO_OFFSET`."""
    if min(low, high) < 0 or at_time < _NO_OFFSET:
        return None
    return Extent(low, high, high if at_time == _NO_OFFSET else at_time)


def _ask_offsets(
    clients: Clients, specs: dict[str, Any], leaders: dict[str, str]
) -> dict[str, Any]:
    """One request for each leader, so that one that is sick does not fail the others."""
    answers: dict[str, Any] = {}
    for address in {leaders[key] for key in specs}:
        asked = {clients.partition(key): specs[key] for key in specs if leaders[key] == address}
        futures = clients.admin.list_offsets(
            asked, isolation_level=clients.isolation, request_timeout=clients.request_seconds
        )
        answers |= {f"{at.topic}/{at.partition}": future for at, future in futures.items()}
    return answers
