from django.db import connection


def give_back_connection() -> None:
    """Call before waiting for another server. If that hangs, pages still get a connection."""
    if connection.settings_dict["OPTIONS"].get("pool") and not connection.in_atomic_block:
        connection.close()
