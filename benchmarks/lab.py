"""What the sections of one run share: its size, its servers, and the peer's environment."""

import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from benchmarks import ROOT, tables
from bot.sample import ensure_sample
from tests.support.databases import Database, Servers

ENGINE_NAMES = {"sqlite": "SQLite", "postgresql": "PostgreSQL", "mysql": "MariaDB"}

_Size = TypeVar("_Size")


class Lab(ExitStack):
    def __init__(self, quick: bool, engines: tuple[str, ...]) -> None:
        super().__init__()
        self.quick, self.engines = quick, engines
        self._folder = self.enter_context(tempfile.TemporaryDirectory(prefix="ordergate-bench-"))
        self.servers = self.enter_context(Servers(durable=True))
        self._large: dict[str, Database] = {}
        self.large_rows = self.size(1_000_000, 50_000)

    def size(self, full: _Size, quick: _Size) -> _Size:
        return quick if self.quick else full

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._folder))

    def sample(self) -> str:
        """The URL of a new copy of the sample database."""
        file = self.folder() / "sample.db"
        ensure_sample(file)
        return f"sqlite:///{file}"

    @contextmanager
    def orders(self, engine: str, rows: int, detailed: bool = False) -> Iterator[Database]:
        with self.servers.fresh(engine) as database:
            columns = tables.detailed_orders(database) if detailed else tables.ORDERS
            tables.fill(database, "orders", columns, rows)
            yield database

    def large_orders(self, engine: str) -> Database:
        if engine not in self._large:
            self._large[engine] = self.enter_context(self.orders(engine, self.large_rows, True))
        return self._large[engine]

    @cached_property
    def peer_python(self) -> Path:
        """Installs the peer's packages, unless these very ones are there."""
        home, wanted = ROOT / "build" / "peer", ROOT / "benchmarks" / "peer" / "requirements.txt"
        python, installed = home / "bin" / "python", home / "installed.txt"
        if not installed.exists() or installed.read_text() != wanted.read_text():
            print(f"Installing the peer into {home}", file=sys.stderr)
            venv.create(home, clear=True, symlinks=True, with_pip=True)
            install = [python, "-m", "pip", "install", "-q", "-r", wanted]
            subprocess.run(install, check=True, stdout=sys.stderr)
            installed.write_text(wanted.read_text())
        return python
