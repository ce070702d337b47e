"""How requests and streams get to the API server. Both follow kubectl's rules."""

import ssl
from functools import lru_cache
from urllib.parse import urlsplit
from urllib.request import getproxies_environment

from kubernetes.client import Configuration
from kubernetes.client.rest import should_bypass_proxies

NEVER_PROXIED = "localhost,127.0.0.0/8,::1"


def proxy_for(given: Configuration) -> str | None:
    """The kubeconfig's own, or else the environment's."""
    proxies = getproxies_environment()
    is_exempt = should_bypass_proxies(given.host, f"{NEVER_PROXIED},{proxies.get('no', '')}")
    proxy = given.proxy or (None if is_exempt else proxies.get(urlsplit(given.host).scheme))
    if proxy and not proxy.startswith(("http://", "https://")):
        raise ValueError("its proxy must start with http:// or https://.")
    return proxy


@lru_cache(1)
def tls_for(given: Configuration) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=given.ssl_ca_cert)
    # Python 3.13 would insist on extensions that the authorities of older clusters lack.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # the authority may be an intermediate
    if given.cert_file:
        context.load_cert_chain(given.cert_file, given.key_file)
    if not given.verify_ssl:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    return context
