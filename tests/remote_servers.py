"""S3 and SFTP servers on loopback, and the settings that lead the clients to them."""

import logging
import os
import socket
import threading
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import pytest

SECRET = "dummy-secret-for-tests"


def lead_clouds_to(environment, endpoint):
    """Every cloud gets dummy credentials, so that no client asks a metadata service for some."""
    environment.update(
        AWS_ACCESS_KEY_ID="dummy-id-for-tests",
        AWS_SECRET_ACCESS_KEY=SECRET,
        AWS_REGION="us-east-1",
        AWS_ENDPOINT_URL=endpoint,
        AWS_EC2_METADATA_DISABLED="true",
        AWS_METADATA_ENDPOINT=endpoint,
        GOOGLE_BEARER_TOKEN=SECRET,
        GOOGLE_BASE_URL=endpoint,
        GCE_METADATA_HOST=endpoint.removeprefix("http://"),
        GCE_METADATA_IP=endpoint.removeprefix("http://"),
        AZURE_STORAGE_ACCOUNT_NAME="dummy",
        AZURE_STORAGE_ACCOUNT_KEY="ZHVtbXkta2V5LWZvci10ZXN0cw==",
        AZURE_STORAGE_ENDPOINT=f"{endpoint}/dummy",
        AZURE_MSI_ENDPOINT=endpoint,
    )


class Bucket:
    """A new bucket of moto's, which the test reaches with boto3."""

    fails = None  # `before` or `after` an upload has taken effect

    def __init__(self, client):
        self._client, self._name = client, uuid4().hex
        client.create_bucket(Bucket=self._name)
        self.url = f"s3://{self._name}"

    def put(self, name, data):
        self._client.put_object(Bucket=self._name, Key=name, Body=data)

    def files(self):
        listed = self._client.list_objects_v2(Bucket=self._name).get("Contents", [])
        return {
            each["Key"]: self._client.get_object(Bucket=self._name, Key=each["Key"])["Body"].read()
            for each in listed
        }


@pytest.fixture(scope="session")
def moto():
    from moto.server import create_backend_app
    from werkzeug.serving import make_server

    def app(environ, start):
        fails = environ["REQUEST_METHOD"] == "PUT" and server.bucket and server.bucket.fails
        if not fails:
            return s3(environ, start)
        if fails == "after":
            list(s3(environ, lambda *_: None))
        start("400 Bad Request", [])
        return [f"<Error><Code>Broken</Code><Key>{SECRET}</Key></Error>".encode()]

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    s3, server = create_backend_app("s3"), make_server("127.0.0.1", 0, app, threaded=True)
    server.bucket = None
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()


@pytest.fixture(scope="session")
def s3_client(moto):
    import boto3

    return boto3.client(
        "s3",
        "us-east-1",
        endpoint_url=f"http://127.0.0.1:{moto.port}",
        aws_access_key_id="dummy",
        aws_secret_access_key="dummy",
    )


@pytest.fixture
def s3(moto, s3_client, monkeypatch):
    lead_clouds_to(settings := {}, f"http://127.0.0.1:{moto.port}")
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    moto.bucket = None
    moto.bucket = Bucket(s3_client)
    return moto.bucket


class SftpServer:
    """Serves one folder as its root, to the user `ann` with the password `SECRET`."""

    fails = None

    def __init__(self, root):
        import paramiko

        self.root, self.key, self.logins = root, paramiko.ECDSAKey.generate(), []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._transports = []
        self.port = self._listener.getsockname()[1]
        self.url = f"sftp://ann@127.0.0.1:{self.port}"
        threading.Thread(target=self._serve, daemon=True).start()

    def put(self, name, data):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(data)

    def files(self):
        paths = sorted(path for path in self.root.rglob("*") if path.is_file())
        return {str(path.relative_to(self.root)): path.read_bytes() for path in paths}

    def trust(self, key):
        line = f"[127.0.0.1]:{self.port} {key.get_name()} {key.get_base64()}\n"
        Path("~/.ssh/known_hosts").expanduser().write_text(line)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        for each in (self._listener, *self._transports):
            each.close()

    def _serve(self):
        import paramiko

        login, files = _sftp_handlers(self)
        with suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                self._transports.append(transport := paramiko.Transport(connection))
                transport.add_server_key(self.key)
                transport.set_subsystem_handler("sftp", paramiko.SFTPServer, files)
                transport.start_server(threading.Event(), login())


def _sftp_handlers(server):
    import paramiko
    from paramiko import SFTPAttributes, sftp

    class Login(paramiko.ServerInterface):
        def check_auth_password(self, user, password):
            server.logins.append(user)
            is_right = (user, password) == ("ann", SECRET)
            return paramiko.AUTH_SUCCESSFUL if is_right else paramiko.AUTH_FAILED

        def check_channel_request(self, kind, number):
            return paramiko.OPEN_SUCCEEDED

    def real(path):
        return server.root / path.lstrip("/")

    def answering(method):
        def answer(_, path, *more):
            try:
                return sftp.SFTP_OK if (result := method(real(path), *more)) is None else result
            except OSError as error:
                return paramiko.SFTPServer.convert_errno(error.errno)

        return answer

    def open_file(path, flags, _):
        handle = paramiko.SFTPHandle(flags)
        mode = "wb" if flags & os.O_WRONLY else "rb"
        handle.readfile = handle.writefile = open(path, mode)  # noqa: SIM115
        return handle

    def rename(path, to):
        if server.fails != "before":
            os.replace(path, real(to))
        return sftp.SFTP_FAILURE if server.fails else None

    def listing(path):
        return [SFTPAttributes.from_stat(each.stat(), each.name) for each in path.iterdir()]

    class Files(paramiko.SFTPServerInterface):
        open, posix_rename, list_folder = map(answering, (open_file, rename, listing))
        stat = answering(lambda path: SFTPAttributes.from_stat(path.stat()))
        mkdir = answering(lambda path, _: path.mkdir())
        chattr = answering(lambda path, attributes: path.chmod(attributes.st_mode))
        remove = answering(Path.unlink)

    return Login, Files


@pytest.fixture
def sftp(tmp_path_factory, monkeypatch):
    (home := tmp_path_factory.mktemp("home")).joinpath(".ssh").mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("SFTP_PASSWORD", SECRET)
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    server = SftpServer(tmp_path_factory.mktemp("sftp"))
    server.trust(server.key)
    yield server
    server.close()
