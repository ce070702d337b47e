"""Django's PostgreSQL backend, but quicker to get over a restart of the server."""

from typing import Any

import psycopg
from django.db.backends.postgresql import base


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        if not (pool := self.pool):
            return connection
        try:
            pool.check_connection(connection)
        except psycopg.Error:
            # A restart breaks them all. `CONN_HEALTH_CHECKS` would sleep twice as long after each.
            pool.putconn(connection)
            pool.drain()
            return super().get_new_connection(conn_params)
        return connection
