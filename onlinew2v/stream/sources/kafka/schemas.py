"""Make a deserializer for one schema of a registry."""

import base64
import functools
import io
import uuid
from collections.abc import Callable, Iterator
from typing import Any

from onlinew2v.extras import require

Deserializer = Callable[[bytes], Any]

EXTRA = "schemas"
# A schema's id says all. By default the deserializers would ask about the subject, too.
_BY_ID = {"subject.name.strategy": lambda *_: None}
# The registry gives Protobuf as .proto text unless it is asked for a compiled descriptor.
_COMPILED = "serialized"


def load_deserializer(new_client: Callable[[], Any], frame: bytes) -> Deserializer:
    """Fetch a frame's schema and all that it refers to, so that decoding makes no requests."""
    client = new_client()
    schema = _fetch(client, frame, None)
    if schema.schema_type == "PROTOBUF":
        client = new_client()  # A client's cache does not tell a schema's two forms apart.
        return _protobuf(client, _fetch(client, frame, _COMPILED))
    if schema.schema_type == "JSON":
        # The producer has validated it, and the payload is plain JSON that refers to nothing.
        module = require("confluent_kafka.schema_registry.json_schema", EXTRA)
        return module.JSONDeserializer("{}", conf=_BY_ID | {"validate": False})
    module = require("confluent_kafka.schema_registry.avro", EXTRA)
    # Given the schema, it resolves the references now, and keeps them for the writer's.
    return module.AvroDeserializer(client, schema, conf=_BY_ID)


def _fetch(client: Any, frame: bytes, form: str | None) -> Any:
    if frame[0] == 0:
        return client.get_schema(int.from_bytes(frame[1:]), fmt=form)
    return client.get_schema_by_guid(str(uuid.UUID(bytes=frame[1:])), fmt=form)


def _protobuf(client: Any, schema: Any) -> Deserializer:
    """confluent-kafka wants a generated class for each type of message, so those are built here."""
    module = require("confluent_kafka.schema_registry.protobuf", EXTRA)
    serde = require("confluent_kafka.schema_registry.serde", EXTRA)
    factory = require("google.protobuf.message_factory", EXTRA)
    pool = require("google.protobuf.descriptor_pool", EXTRA).DescriptorPool()
    for file in _files(client, "message.proto", schema, set()):
        pool.Add(file)

    @functools.cache
    def deserializer_at(path: tuple[int, ...]) -> Any:
        names, types = [file.package] if file.package else [], file.message_type
        for index in path:
            names.append(types[index].name)
            types = types[index].nested_type
        kind = factory.GetMessageClass(pool.FindMessageTypeByName(".".join(names)))
        return module.ProtobufDeserializer(kind, _BY_ID)

    def deserialize(value: bytes) -> Any:
        frame = serde.SchemaId("PROTOBUF")
        frame.from_bytes(io.BytesIO(value))
        return _plain(deserializer_at(tuple(frame.message_indexes))(value))

    return deserialize


def _files(client: Any, name: str, schema: Any, seen: set[str]) -> Iterator[Any]:
    """A schema's descriptor, after those of all that it imports."""
    descriptors = require("google.protobuf.descriptor_pb2", EXTRA)
    if schema is None:  # A well-known type, which confluent-kafka has loaded.
        known = require("google.protobuf.descriptor_pool", EXTRA).Default()
        data = known.FindFileByName(name).serialized_pb
    else:
        data = base64.b64decode(schema.schema_str)
    file = descriptors.FileDescriptorProto.FromString(data)
    file.name = name
    references = {each.name: each for each in (schema and schema.references) or ()}
    for imported in file.dependency:
        if imported not in seen:
            seen.add(imported)
            at = references.get(imported)
            found = at and client.get_version(at.subject, at.version, True, _COMPILED).schema
            yield from _files(client, imported, found, seen)
    yield file


def _plain(message: Any) -> Any:
    """A message as a dict. Protobuf's own JSON form would leave out a 0, which may be an id."""
    kind = message.DESCRIPTOR
    if kind.full_name == "google.protobuf.Timestamp":
        return message.seconds + message.nanos / 1e9
    if kind.file.name == "google/protobuf/wrappers.proto":
        return message.value
    event: dict[str, Any] = {}
    for field in kind.fields:
        value = getattr(message, field.name)
        if field.has_presence and not message.HasField(field.name):
            event[field.name] = None
        elif field.message_type and field.message_type.GetOptions().map_entry:
            inner = field.message_type.fields_by_name["value"]
            event[field.name] = {str(key): _scalar(inner, each) for key, each in value.items()}
        elif field.is_repeated:
            event[field.name] = [_scalar(field, each) for each in value]
        else:
            event[field.name] = _scalar(field, value)
    return event


def _scalar(field: Any, value: Any) -> Any:
    if field.enum_type and (named := field.enum_type.values_by_number.get(value)):
        return named.name
    return _plain(value) if field.message_type else value
