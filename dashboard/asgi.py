import os

from channels.routing import ProtocolTypeRouter
from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dashboard.settings")
http = get_asgi_application()

from dashboard.sockets import websocket  # noqa: E402 - it needs the apps loaded

application = ProtocolTypeRouter({"http": http, "websocket": websocket})
