"""ClickHouse 26.7's own engine (chDB) in this process. It makes the rows, knows the answers, and is the peer."""

import ctypes
import functools
import os
import subprocess
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "varve/bench"
PACKAGE = "@chdb/lib-linux-x64-gnu"
VERSION = "26.7.3-stable.1"


@functools.cache
def library() -> ctypes.CDLL:
    path = CACHE / "node_modules" / PACKAGE / "libchdb.so"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        subprocess.run(["npm", "install", "--silent", "--prefix", str(CACHE), f"{PACKAGE}@{VERSION}"], check=True)
    chdb = ctypes.CDLL(str(path))
    chdb.chdb_set_signal_handlers_enabled(0)
    chdb.chdb_connect.restype = ctypes.POINTER(ctypes.c_void_p)
    chdb.chdb_query.restype = ctypes.c_void_p
    chdb.chdb_query.argtypes = [ctypes.c_void_p, ctypes.c_char_p, ctypes.c_char_p]
    for name, returns in (
        ("chdb_result_buffer", ctypes.c_void_p),
        ("chdb_result_length", ctypes.c_size_t),
        ("chdb_result_error", ctypes.c_char_p),
        ("chdb_destroy_query_result", None),
    ):
        getattr(chdb, name).restype = returns
        getattr(chdb, name).argtypes = [ctypes.c_void_p]
    return chdb


class ClickHouse:
    """A process can have one at a time."""

    def __init__(self, folder: Path) -> None:
        arguments = [b"clickhouse", f"--path={folder}".encode()]
        self._handle = library().chdb_connect(len(arguments), (ctypes.c_char_p * len(arguments))(*arguments))
        if not self._handle:
            raise RuntimeError(f"ClickHouse cannot open {folder}")
        self.query("SET use_query_condition_cache = 0, session_timezone = 'UTC'")

    def query(self, sql: str) -> str:
        chdb = library()
        result = chdb.chdb_query(self._handle[0], sql.encode(), b"TabSeparated")
        try:
            if error := chdb.chdb_result_error(result):
                raise RuntimeError(error.decode(errors="replace"))
            size = chdb.chdb_result_length(result)
            answer = ctypes.string_at(chdb.chdb_result_buffer(result), size) if size else b""
            return answer.decode(errors="surrogateescape")
        finally:
            chdb.chdb_destroy_query_result(result)

    def close(self) -> None:
        library().chdb_close_conn(self._handle)
