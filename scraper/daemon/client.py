"""Talking to a daemon from Python. It also works inside a notebook.

daemon = Client("jobs")
prices = daemon.frame("shop", stream="prices", seconds=10)
"""

import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any, Self
from urllib.parse import quote

import httpx
import orjson

from scraper.daemon.state_dir import StateDir
from scraper.values.failures import Refused


class DaemonError(Refused):
    """The daemon has refused a request, or did not answer, and then `status` is None."""

    def __init__(self, message: str, status: int | None = None, problems: Any = ()) -> None:
        super().__init__(message)
        self.status = status
        self.problems: list[dict[str, Any]] = list(problems)


class Client:
    """For the daemon that runs in a folder, or for one at `url`. Answers are the API's JSON."""

    def __init__(
        self, folder: str | os.PathLike[str] = ".", *, url: str | None = None, token: str = ""
    ) -> None:
        if url is None:
            url, token = StateDir(folder).find_daemon()
        self.url, self.token = url, token
        # `trust_env` is off so that the token is never sent through a proxy.
        self._http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}".strip()},
            timeout=httpx.Timeout(None, connect=10),
            trust_env=False,
            verify=httpx.create_ssl_context(),  # This does read SSL_CERT_FILE.
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def jobs(self, *statuses: str, attention: bool = False) -> Any:
        """With `attention`, only those that are troubled or overdue."""
        return self._call("GET", "/api/jobs", status=statuses, attention=attention)

    def job(self, name: str) -> Any:
        return self._call("GET", _path(name))

    def get(self, name: str, part: str, **query: Any) -> Any:
        """A part of a job, such as its `history`, `graph`, `failures`, `logs` or `rows`."""
        return self._call("GET", _path(name, *part.split("/")), **query)

    def submit(self, name: str, text: str | None = None, **settings: Any) -> Any:
        """The settings are `args`, `workers`, `state` and `based_on`."""
        return self._call("PUT", _path(name), {"text": text, **settings})

    def start(self, name: str, *, fresh: bool = False, **settings: Any) -> Any:
        return self._call("POST", _path(name, "start"), settings, fresh=fresh)

    def resume(self, name: str) -> Any:
        return self._call("POST", _path(name, "resume"))

    def apply(self, name: str) -> Any:
        return self._call("POST", _path(name, "apply"))

    def stop(self, name: str) -> Any:
        return self._call("POST", _path(name, "stop"))

    def retry(self, name: str) -> Any:
        return self._call("POST", _path(name, "retry"))

    def accept(self, name: str) -> Any:
        return self._call("POST", _path(name, "accept"))

    def download(self, name: str, output: str, *, new: bool = False) -> Iterator[bytes]:
        """The blocks of a file. `output` is an `id` from `get(name, "outputs")`."""
        with self._sent("GET", _path(name, "outputs", output, "file"), None, {"new": new}) as got:
            yield from got.iter_bytes()

    def remove(self, name: str) -> None:
        self._call("DELETE", _path(name))

    def push(self, name: str, stream: str, events: Iterable[Any]) -> None:
        """Returns once the events would survive a crash."""
        self._call("POST", _path(name, "streams", stream), list(events))

    def follow(
        self,
        name: str,
        *,
        stream: str | None = None,
        output: str | None = None,
        last: int = 0,
        seconds: float | None = None,
    ) -> Iterator[Any]:
        """Events or rows as they are committed, with a warning if any had to be left out."""
        query = {"stream": stream, "output": output, "last": last, "seconds": seconds}
        with self._sent("GET", _path(name, "follow"), None, query) as response:
            # Not `iter_lines`, which also ends a line at a U+2028 in a row's text.
            begun = b""
            for data in response.iter_bytes():
                *lines, begun = (begun + data).split(b"\n")
                for entry in map(orjson.loads, filter(None, lines)):
                    if "value" in entry:
                        yield entry["value"]
                    else:
                        missed = entry["missed"]
                        warnings.warn(f"{missed:,} rows came too fast", stacklevel=2)

    def frame(self, name: str, *, rows: int | None = None, **following: Any) -> Any:
        """`follow` into a DataFrame, for so many `rows` or `seconds` or until interrupted."""
        import pandas

        got: list[Any] = []
        with suppress(KeyboardInterrupt):
            got.extend(islice(self.follow(name, **following), rows))
        return pandas.DataFrame(got)

    def _call(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        with self._sent(method, path, body, query) as response:
            return orjson.loads(response.read() or b"null")

    @contextmanager
    def _sent(
        self, method: str, path: str, body: Any, query: dict[str, Any]
    ) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(
                method,
                path,
                content=None if body is None else orjson.dumps(body),
                params={key: value for key, value in query.items() if value is not None},
                headers={"Content-Type": "application/json"},
            ) as response:
                if not response.is_success:
                    raise _error_of(response)
                yield response
        except httpx.TransportError as error:
            raise DaemonError(f"no answer from the daemon at {self.url}: {error}") from error


def _path(*parts: str) -> str:
    return "/api/jobs/" + "/".join(quote(part, safe="").replace(".", "%2E") for part in parts)


def _error_of(response: httpx.Response) -> DaemonError:
    try:
        trouble = orjson.loads(response.read())
        return DaemonError(trouble["detail"], response.status_code, trouble.get("problems", ()))
    except (ValueError, LookupError, TypeError):
        return DaemonError(f"{response.url} gave HTTP {response.status_code}", response.status_code)
