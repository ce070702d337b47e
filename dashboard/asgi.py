import os

import django
from channels.routing import ProtocolTypeRouter
from django.conf import settings
from servestatic import ServeStaticASGI

from core import memory
from dashboard.handler import PooledHandler

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dashboard.settings")
django.setup(set_prefix=False)

from dashboard.limits import BodyLimit  # noqa: E402 - these need the apps loaded
from dashboard.sockets import websocket  # noqa: E402
from jobs.tensorboard.proxy import OwnHosts  # noqa: E402

http = ServeStaticASGI(
    BodyLimit(PooledHandler()),
    root=settings.STATIC_ROOT,
    prefix=settings.STATIC_URL,
    allow_all_origins=False,
    immutable_file_test=r"^/static/vendor/.*\.(css|js|woff2)$",  # their folders carry versions
)
application = OwnHosts(ProtocolTypeRouter({"http": http, "websocket": websocket}))
memory.settle()
