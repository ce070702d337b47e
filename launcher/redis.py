import secrets
from pathlib import Path

import redis

from launcher import loopback, programs
from launcher.errors import LaunchError
from launcher.private_files import private_folder, write_private
from launcher.supervisor import Child, Supervisor


def start_redis(supervisor: Supervisor, folder: Path) -> str:
    """Starts a Redis that keeps nothing on disk, and returns its URL."""
    program = programs.find("redis-server")
    folder = private_folder(folder)
    port, password = loopback.free_port(), secrets.token_hex()
    config = f'bind {loopback.HOST}\nport {port}\nrequirepass {password}\nsave ""\n'
    command = [program, write_private(folder / "redis.conf", config)]
    supervisor.start(Child("redis", command, folder=folder))
    supervisor.wait_until(lambda: loopback.is_listening(port), "Redis")
    return f"redis://:{password}@{loopback.HOST}:{port}/0"


def check_redis(url: str) -> None:
    try:
        with redis.Redis.from_url(url, socket_timeout=5) as client:
            client.ping()
    except (redis.RedisError, ValueError) as error:
        raise LaunchError(f"Cannot use REDIS_URL: {str(error).rstrip('.')}.") from error
