from itertools import count

import httpx
from django.conf import settings
from django.utils.crypto import get_random_string

_numbers = count(2)


class Visitor(httpx.Client):
    """Someone not signed in. Each has a loopback address, and so rate limits, of their own."""

    def __init__(self, url, **options):
        self.address = "127.0.{}.{}".format(*divmod(next(_numbers), 256))
        transport = httpx.HTTPTransport(local_address=self.address, verify=False)
        super().__init__(base_url=url, transport=transport, timeout=60, **options)
        self.cookies.set(settings.CSRF_COOKIE_NAME, get_random_string(32), self.base_url.host)

    def post_form(self, path, **fields):
        csrf = self.cookies[settings.CSRF_COOKIE_NAME]
        return self.post(path, data={"csrfmiddlewaretoken": csrf, **fields})

    def sign_in(self, username, password):
        return self.post_form("/sign-in/", login=username, password=password)
