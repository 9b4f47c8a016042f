"""librdkafka's mock cluster (rdkafka_mock.h), which speaks the protocol over loopback sockets."""

import ctypes
import json
import socket
import struct
import threading
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer

PRODUCE, FETCH, SASL_HANDSHAKE, API_VERSIONS, SASL_AUTHENTICATE = 0, 1, 17, 18, 36


class Cluster:
    """It has the topic `t`, whose four partitions are led by broker 1."""

    def __init__(self, brokers=1):
        import confluent_kafka

        self.library = confluent_kafka
        self._c = ctypes.CDLL(confluent_kafka.cimpl.__file__)
        self._c.rd_kafka_new.restype = self._c.rd_kafka_mock_cluster_new.restype = ctypes.c_void_p
        self._c.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        self._owner = ctypes.c_void_p(self._c.rd_kafka_new(0, None, None, 0))
        self._handle = ctypes.c_void_p(self._c.rd_kafka_mock_cluster_new(self._owner, brokers))
        self.servers = self.mock("cluster_bootstraps").decode()
        self.url = f"kafka://{self.servers}/t"
        self.mock("set_controller_id", 1)
        self._create_topic()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        threading.Thread(target=self._destroy).start()  # It takes a second.

    def _destroy(self):
        self.mock("cluster_destroy")
        self._c.rd_kafka_destroy(self._owner)

    def mock(self, name, *arguments):
        return getattr(self._c, f"rd_kafka_mock_{name}")(self._handle, *arguments)

    def set_leader(self, partition, broker):
        """It also raises the partition's leader epoch. -1 is no broker."""
        assert self.mock("partition_set_leader", b"t", partition, broker) == 0

    def fail_next(self, request, error):
        self.mock("push_request_errors_array", request, 1, (ctypes.c_int * 1)(error))

    def recreate_topic(self):
        assert self.mock("topic_delete", b"t") == 0
        self._create_topic()

    def _create_topic(self):
        assert self.mock("topic_create", b"t", 4, 1) == 0
        for partition in range(4):
            self.set_leader(partition, 1)

    def send(self, payloads, partitions=4):
        producer = self.library.Producer({"bootstrap.servers": self.servers, "log_level": 0})
        producer.list_topics("t", timeout=30)
        for index, payload in enumerate(payloads):
            payload = json.dumps(payload) if isinstance(payload, dict) else payload
            producer.produce("t", payload, partition=index % partitions)
        assert producer.flush(30) == 0

    def read(self, count):
        consumer = self.library.Consumer({"bootstrap.servers": self.servers, "group.id": "test"})
        consumer.assign([self.library.TopicPartition("t", number, 0) for number in range(4)])
        messages = consumer.consume(count, 30)
        consumer.close()
        return messages


class SaslGate(ThreadingTCPServer):
    """Stands before a cluster of one broker and asks for SASL PLAIN, which the mock lacks."""

    daemon_threads = True
    password = b"open-sesame"

    def __init__(self, cluster):
        super().__init__(("127.0.0.1", 0), _GateHandler)
        self.broker = ("127.0.0.1", int(cluster.servers.rpartition(":")[2]))
        self.url = f"kafka://127.0.0.1:{self.server_address[1]}/t"
        self.hangs_up_at = []  # a kind of request for each connection to drop
        self.alter = lambda answer: answer
        cluster.mock("broker_set_host_port", 1, b"127.0.0.1", self.server_address[1])
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _GateHandler(StreamRequestHandler):
    def handle(self):
        gate = self.server
        with suppress(OSError), socket.create_connection(gate.broker) as broker:
            answers = broker.makefile("rb")
            while request := _read_frame(self.rfile):
                kind, version, number = struct.unpack_from(">hh4s", request)
                if kind in gate.hangs_up_at:
                    gate.hangs_up_at.remove(kind)
                    return
                if kind == SASL_HANDSHAKE:
                    answer = number + struct.pack(">hih5s", 0, 1, 5, b"PLAIN")
                elif kind == SASL_AUTHENTICATE:
                    code = 0 if request.endswith(b"\0" + gate.password) else 58
                    answer = number + struct.pack(">hh14si", code, 14, b"wrong password", 0)
                else:
                    broker.sendall(_frame(request))
                    answer = gate.alter(_read_frame(answers))
                if kind == API_VERSIONS and version < 3:  # The mock refuses later versions.
                    count = int.from_bytes(answer[6:10]) + 2
                    sasl = struct.pack(">i6h", count, SASL_HANDSHAKE, 0, 1, SASL_AUTHENTICATE, 0, 0)
                    answer = answer[:6] + sasl + answer[10:]
                self.wfile.write(_frame(answer))


def _frame(data):
    return len(data).to_bytes(4) + data


def _read_frame(file):
    return file.read(int.from_bytes(file.read(4)))
