from argparse import ArgumentParser
from typing import Any

import uvicorn
from django.core.management import call_command

from core.daemon import Daemon
from dashboard.monitoring.sockets import CountingSockets
from launcher import loopback


class Command(Daemon):
    help = "Serves the pages, the API and the sockets. Any number may run."
    role = "web"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default=loopback.HOST, help="empty for every address")
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        call_command("collectstatic", interactive=False, verbosity=0, skip_checks=True)
        from dashboard.asgi import application  # it indexes the static files

        uvicorn.run(
            CountingSockets(application),
            host=host,
            port=port,
            http="dashboard.protocol:Protocol",
            lifespan="off",
            log_config=None,
            access_log=False,  # some paths hold a token that signs in
            server_header=False,
            proxy_headers=False,  # it would believe any local client; see GPUDECK_PROXY_COUNT
            ws_per_message_deflate=False,
            ws_max_size=65536,
            timeout_keep_alive=75,  # longer than an ingress keeps an idle connection
            timeout_graceful_shutdown=2,
        )
