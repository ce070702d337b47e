"""A real PostgreSQL server, which a test may kill, freeze and start again."""

import os
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg

from launcher import loopback, programs
from launcher.supervisor import Child, Supervisor
from tests.support.processes import is_alive, send
from tests.support.waiting import eventually

# PostgreSQL refuses to run as root. In a user namespace, root keeps its files under another number.
NOT_AS_ROOT = ["unshare", "--map-user=1000", "--map-group=1000"] if os.getuid() == 0 else []


class Postgres:
    def __init__(self, supervisor, folder):
        program = programs.find("postgres")
        initdb = [program.with_name("initdb"), "--username=gpudeck", "--auth=trust", "--no-sync"]
        # As most servers sort: unlike SQLite, not by code point.
        locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-US"]
        subprocess.run([*NOT_AS_ROOT, *initdb, *locale, folder], check=True, stdout=subprocess.PIPE)
        self.port = loopback.free_port()
        options = [f"--port={self.port}", "--max_connections=300", "--fsync=off"]
        address = [f"--listen_addresses={loopback.HOST}", "--unix_socket_directories="]
        command = [*NOT_AS_ROOT, program, "-D", folder, *options, *address]
        self._child = Child("postgres", command, folder=folder, grace_seconds=0)
        self._supervisor = supervisor
        self.start()
        self.url = self.create_database("gpudeck")

    @property
    def pid(self):
        return self._supervisor.pid(self._child)

    def processes(self):
        """The server, then its children. Each connection has one, so freezing takes them all."""
        server = psutil.Process(self.pid)
        return [server, *server.children()]

    def create_database(self, name):
        """Returns its URL."""
        with psycopg.connect(self._url_of("postgres"), autocommit=True) as connection:
            connection.execute(f'CREATE DATABASE "{name}"')
        return self._url_of(name)

    def query(self, sql, *params, url=None):
        with psycopg.connect(url or self.url) as connection:
            return connection.execute(sql, params or None).fetchall()

    def kill(self):
        """Sends SIGKILL to every process. What was committed survives."""
        processes = self.processes()
        send(signal.SIGKILL, processes)
        self._supervisor.stop(self._child)
        eventually(lambda: not any(map(is_alive, processes)))

    def start(self):
        """On the same port and data. Returns once it takes connections."""
        self._supervisor.start(self._child)
        self._supervisor.wait_until(self._answers, "PostgreSQL")

    def restart(self):
        self.kill()
        self.start()

    def _url_of(self, database):
        return f"postgres://gpudeck@{loopback.HOST}:{self.port}/{database}"

    def _answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self._url_of("postgres")):
            return True
        return False


@contextmanager
def postgres():
    """Use as `with postgres() as server, running(folder, DATABASE_URL=server.url) as stack`."""
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder, Supervisor() as supervisor:
        server = Postgres(supervisor, Path(folder))
        try:
            yield server
        finally:
            with suppress(KeyError):  # the test left it killed
                server.kill()
