"""Schema Registry's framing, against a small registry on loopback."""

import base64
import http.server
import io
import json
import threading
import urllib.parse

import fastavro
import pytest
from google.protobuf import (
    descriptor_pb2,
    descriptor_pool,
    message_factory,
    text_format,
    timestamp_pb2,
)
from helpers import counts_of, wait_until

from onlinew2v import SettingsError
from onlinew2v.stream import KafkaSource, RecordFormat, SourceError

ITEM = {"type": "record", "name": "Item", "fields": [{"name": "id", "type": ["null", "long"]}]}
CLICK = {
    "type": "record",
    "name": "Click",
    "fields": [{"name": "user", "type": "string"}, {"name": "item", "type": "Item"}],
}
ITEM_PROTO = """name: "item.proto" syntax: "proto3" package: "shop"
message_type {name: "Item" field {name: "id" number: 1 type: TYPE_INT64}}"""
CLICK_PROTO = """name: "click.proto" syntax: "proto3" package: "shop"
dependency: "item.proto" dependency: "google/protobuf/timestamp.proto"
message_type {name: "Other"}
message_type {
  name: "Click"
  field {name: "user" number: 1 type: TYPE_STRING}
  field {name: "item" number: 2 type: TYPE_MESSAGE type_name: ".shop.Item"}
  field {name: "at" number: 3 type: TYPE_MESSAGE type_name: ".google.protobuf.Timestamp"}
}"""
FILES = [
    text_format.Parse(text, descriptor_pb2.FileDescriptorProto())
    for text in (ITEM_PROTO, CLICK_PROTO)
]
GUID = "00000000-0000-0000-0000-000000000007"
CLICKS = RecordFormat(field="item.id", group_by="user")


def referring(name, subject):
    return {"references": [{"name": name, "subject": subject, "version": 1}]}


def compiled(file):
    return {"schemaType": "PROTOBUF", "schema": base64.b64encode(file.SerializeToString()).decode()}


AVRO_CLICK = {"schema": json.dumps(CLICK)} | referring("Item", "avro-item")
SCHEMAS = {
    "/schemas/ids/1": AVRO_CLICK,
    f"/schemas/guids/{GUID}": AVRO_CLICK,
    "/subjects/avro-item/versions/1": {"schema": json.dumps(ITEM)},
    "/schemas/ids/2": {"schemaType": "JSON", "schema": '{"type": "object"}'},
    "/schemas/ids/3": compiled(FILES[1]) | referring("item.proto", "proto-item"),
    "/subjects/proto-item/versions/1": compiled(FILES[0]),
}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        url = urllib.parse.urlparse(self.path)
        status, body = 200, SCHEMAS.get(url.path)
        if self.server.failing and url.path.startswith(self.server.failing[0]):
            status, body = self.server.failing[1], {}
        elif self.headers["Authorization"] != self.server.login:
            status, body = 401, {"error_code": 401, "message": "Unauthorized"}
        elif body is None:
            status, body = 404, {"error_code": 40403, "message": "Schema not found"}
        elif body.get("schemaType") == "PROTOBUF" and "format=serialized" not in url.query:
            body = body | {"schema": 'syntax = "proto3";'}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def registry():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.failing, server.login = (
            f"http://127.0.0.1:{server.server_port}",
            (),
            None,
        )
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


def avro(item, frame=b"\0\0\0\0\1"):
    file, named = io.BytesIO(), {}
    fastavro.parse_schema(ITEM, named)
    schema = fastavro.parse_schema(CLICK, named)
    fastavro.schemaless_writer(file, schema, {"user": "ada", "item": {"id": item}})
    return frame + file.getvalue()


def protobuf(item):
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(timestamp_pb2.DESCRIPTOR.serialized_pb)
    for file in FILES:
        pool.Add(file)
    click = message_factory.GetMessageClass(pool.FindMessageTypeByName("shop.Click"))
    second_message = b"\2\2"
    return b"\0\0\0\0\3" + second_message + click(user="ada", item={"id": item}).SerializeToString()


def test_all_three_kinds_in_one_topic(broker, registry, learn):
    plain = json.dumps({"user": "ada", "item": {"id": 5}}).encode()
    values = [avro(1), avro(None), protobuf(0), protobuf(2**60), b"\0\0\0\0\2" + plain, plain, None]
    broker.send(topic := broker.new_topic(), values)
    broker.send(topic, [avro(9, b"")], headers={"__value_schema_id": b"\1" + (7).to_bytes(16)})
    model = learn(KafkaSource(broker.address, topic, format=CLICKS, schema_registry=registry.url))
    assert counts_of(model) == {"1": 1, "0": 1, str(2**60): 1, "5": 2, "9": 1}
    assert model.stats.sentences == 1


@pytest.mark.parametrize(
    ("failing", "value"),
    [(("/", 503), avro(1)), (("/subjects", 404), avro(1)), (("/subjects", 500), protobuf(1))],
    ids=["down", "avro-reference", "protobuf-reference"],
)
def test_an_outage_waits_and_makes_nothing_bad(broker, registry, following, caplog, failing, value):
    broker.send(topic := broker.new_topic(), [value] * 4)
    registry.failing, format = failing, RecordFormat(field="user")
    source = KafkaSource(
        broker.address, topic, follow=True, format=format, schema_registry=registry.url
    )
    with following(source) as model:
        wait_until(lambda: not source.health.is_up)
        registry.failing = ()
        wait_until(lambda: model.stats.tokens == 4)
    assert source.health.is_up
    assert "skipped" not in caplog.text


@pytest.mark.parametrize(
    ("value", "format", "cause"),
    [
        (avro(1, b"\0\0\0\0\x63"), CLICKS, "has no schema 99"),
        (avro(1)[:7], CLICKS, "does not fit its schema"),
        (avro(1), RecordFormat(), "fields 'user', 'item'.*`field`"),
    ],
    ids=["unknown", "cut", "no-field"],
)
def test_bad_messages(broker, registry, learn, value, format, cause):
    broker.send(topic := broker.new_topic(), [value])
    with pytest.raises(SourceError, match=f"offset 0: .*{cause}"):
        learn(KafkaSource(broker.address, topic, format=format, schema_registry=registry.url))


def test_credentials(broker, registry, learn):
    broker.send(topic := broker.new_topic(), [avro(1)])
    registry.login = "Basic " + base64.b64encode(b"ada:hunter2").decode()

    def source(login):
        config = {"schema.registry.url": registry.url, "basic.auth.user.info": login}
        return KafkaSource(broker.address, topic, format=CLICKS, config=config)

    with pytest.raises(SourceError, match="Schema Registry.*Unauthorized"):
        learn(source("ada:wrong"), skip_bad=True)
    assert counts_of(learn(source("ada:hunter2"))) == {"1": 1}
    with pytest.raises(SettingsError, match="not in its URL"):
        KafkaSource(broker.address, topic, schema_registry="http://ada:hunter2@127.0.0.1")
