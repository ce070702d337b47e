"""Started in the sandbox's folder as `python -m sandbox.simulator API_URL PORT BUBBLEWRAP`."""

import asyncio
import logging
import os
import ssl
import sys
from functools import partial
from pathlib import Path

import aiohttp
from aiohttp import web

from launcher.loopback import HOST
from sandbox.credentials import Credentials
from sandbox.simulator import exporter, forwarding, logs
from sandbox.simulator.api import Api
from sandbox.simulator.kubelet import Kubelet
from sandbox.simulator.pod import Machine


async def main(api_url: str, port: int, bubblewrap: str, folder: Path) -> None:
    credentials = Credentials.of(folder)
    async with aiohttp.ClientSession(
        api_url,
        connector=aiohttp.TCPConnector(
            ssl=ssl.create_default_context(cafile=credentials.certificate)
        ),
        headers={"Authorization": f"Bearer {credentials.token}"},
        timeout=aiohttp.ClientTimeout(sock_connect=5),
        read_bufsize=2**22,  # A watch sends a whole pod on one line.
    ) as session:
        kubelet = Kubelet(Machine(Api(session), folder, bubblewrap))
        await kubelet.register_nodes(port)
        version = await kubelet.list_pods()

        app = web.Application()
        app.router.add_get("/metrics", partial(exporter.serve, kubelet.machine.devices))
        app.router.add_get(
            "/containerLogs/{namespace}/{pod}/{container}", partial(logs.serve, kubelet.find_log)
        )
        forward = partial(forwarding.serve, kubelet.find_network)
        app.router.add_route("*", "/portForward/{namespace}/{pod}", forward)
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True)
        await runner.setup()
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=credentials.certificate)
        tls.load_cert_chain(credentials.certificate, credentials.key)
        tls.verify_mode = ssl.CERT_REQUIRED
        await web.TCPSite(runner, HOST, port, ssl_context=tls).start()

        while True:
            await kubelet.watch_pods(version)
            version = await kubelet.list_pods()


logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
os.umask(0o022)  # The folder is private, and commands may run as another user.
asyncio.run(main(sys.argv[1], int(sys.argv[2]), sys.argv[3], Path.cwd()))
