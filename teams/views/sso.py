from allauth.socialaccount.adapter import get_adapter
from allauth.socialaccount.providers.openid_connect.views import callback
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import path
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_GET, require_POST

from cluster.gateway import root_cause
from core.errors import Refusal
from teams.sso import PROVIDER_ID


@login_not_required
@require_POST
def to_provider(request: HttpRequest, invitation: tuple[int, str] | None = None) -> HttpResponse:
    if not settings.SSO_ISSUER:
        raise Http404
    page = request.POST.get("next", "")
    page = page if url_has_allowed_host_and_scheme(page, allowed_hosts=None) else ""
    provider = get_adapter().get_provider(request, PROVIDER_ID)
    try:
        return provider.redirect(request, "login", next_url=page, data=invitation)
    except OSError as error:
        raise Refusal(
            f"Cannot reach the identity provider at {settings.SSO_ISSUER}: {root_cause(error)}."
        ) from error


urlpatterns = [
    path("", to_provider, name="sso"),
    path(
        "callback/",
        require_GET(callback),
        {"provider_id": PROVIDER_ID},
        name="openid_connect_callback",
    ),
]
