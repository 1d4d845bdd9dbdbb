"""Two ways to talk to a server: a small HTTP client, and curl itself."""

import http.client
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

from harness.sanitizer import SLOWDOWN

Body = str | bytes | Iterable[bytes] | None


class QueryError(Exception):
    """The server's refusal. `code` is a number such as 60, and `name` a word such as UNKNOWN_TABLE."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        code = re.search(r"Code: (\d+)", text)
        names = re.findall(r"\(([A-Z][A-Z0-9_]+)\)", text)
        self.text = text
        self.code = int(code[1]) if code else None
        self.name = names[-1] if names else None


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes
    complete: bool  # False if the connection closed before the last chunk.

    @property
    def text(self) -> str:
        return self.body.decode(errors="surrogateescape")


class Client:
    """Thread-safe: each request has its own connection. `params` go into the URL of every request."""

    def __init__(self, url: str, timeout: float = 120, **params: object) -> None:
        self.url = url
        self.timeout = timeout
        self.params = params
        self._kept: http.client.HTTPConnection | None = None

    def with_params(self, **params: object) -> "Client":
        client = Client(self.url, self.timeout, **{**self.params, **params})
        client._kept = self._kept
        return client

    @contextmanager
    def one_connection(self) -> Iterator["Client"]:
        """A client for one thread, whose requests share a connection."""
        client = self.with_params()
        with closing(self._connect()) as client._kept:
            yield client

    def _connect(self) -> http.client.HTTPConnection:
        url, timeout = urlsplit(self.url), self.timeout * SLOWDOWN
        if url.scheme == "http":
            return http.client.HTTPConnection(url.netloc, timeout=timeout)
        # Imported here, since most users of this client have no need of the package behind it.
        from harness.certificates import trusted_authority

        return http.client.HTTPSConnection(url.netloc, timeout=timeout, context=trusted_authority().client_context())

    def request(
        self,
        body: Body = None,
        *,
        method: str = "POST",
        path: str = "/",
        headers: Mapping[str, str] | None = None,
        **params: object,
    ) -> Response:
        """Any request, whatever its outcome. A body that is an iterator is sent in chunks."""
        if isinstance(body, str):
            body = body.encode(errors="surrogateescape")
        query = urlencode({**self.params, **params})
        with nullcontext(self._kept) if self._kept else closing(self._connect()) as connection:
            connection.request(method, f"{path}?{query}" if query else path, body, headers or {})
            reply = connection.getresponse()
            try:
                return Response(reply.status, reply.headers, reply.read(), complete=True)
            except http.client.IncompleteRead as cut:
                connection.close()
                return Response(reply.status, reply.headers, cut.partial, complete=False)

    def query(self, sql: str, data: Body = None, **params: object) -> str:
        """The statement's whole answer, or QueryError. `data` is the rows of an INSERT."""
        client = self.with_params(**params)
        reply = client.request(sql) if data is None else client.request(data, query=sql)
        if reply.status != 200 or not reply.complete:
            raise QueryError(reply.text[-4000:])
        return reply.text

    def value(self, sql: str, **params: object) -> str:
        """The answer without its last line end."""
        return self.query(sql, None, **params).removesuffix("\n")

    def rows(self, sql: str, **params: object) -> list[list[str]]:
        return [line.split("\t") for line in self.query(sql, None, **params).split("\n")[:-1]]

    def error(self, sql: str, data: Body = None, **params: object) -> QueryError:
        """The error of a statement that must fail."""
        try:
            answer = self.query(sql, data, **params)
        except QueryError as error:
            return error
        raise AssertionError(f"{sql[:200]} succeeded with {answer[:200]!r}")


def curl(*arguments: str, stdin: str | None = None) -> subprocess.CompletedProcess[str]:
    command = ["curl", "--silent", "--show-error", "--noproxy", "*", "--max-time", str(120 * SLOWDOWN), *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, text=True)
