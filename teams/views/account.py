"""Ways in, and one's own password and tokens."""

from functools import partial

from allauth.core import ratelimit
from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from core import live
from core.errors import NotAllowed
from teams import audit, sign_in, tokens
from teams.forms import TokenForm, password_form
from teams.inputs import TokenInput
from teams.requests import PageRequest
from teams.views import sso


@login_not_required
@require_GET
def welcome(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    user = sign_in.holder_of(user_id, token)
    if user and user.username == sign_in.FIRST_ADMIN and sign_in.use_link(user):
        auth.login(request, user)
    elif not request.user.is_authenticated:
        return _link_used(request)
    return redirect("overview")


@login_not_required
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def invitation(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    """Only a POST uses the link up, since chat programs fetch it for a preview."""
    user = sign_in.holder_of(user_id, token)
    if not user:
        return _link_used(request)
    if "sso" in request.POST:
        return sso.to_provider(request, invitation=(user_id, token))
    form = password_form(user, request.POST or None)
    if not form.is_valid():
        context = {"form": form, "invited": user}
        return render(request, "teams/invitation.html", context, status=400 if form.errors else 200)
    if not sign_in.use_link(user, form.cleaned_data["new_password1"]):
        return _link_used(request)
    audit.record(user, "user.set-password", user.username, detail="by link")
    auth.login(request, user)
    return redirect("overview")


def _link_used(request: HttpRequest) -> HttpResponse:
    return render(request, "teams/link_used.html", status=403)


@require_http_methods(["GET", "HEAD", "POST"])
def password(request: PageRequest) -> HttpResponse:
    user = request.user
    if user.signs_in_only_by_sso:  # a password would outlast their account at the provider
        raise NotAllowed("You use single sign-on, so your password is kept by your provider.")
    if too_many := ratelimit.consume_or_429(request, action="change_password"):
        return too_many
    form = password_form(user, request.POST or None)
    if form.is_valid():
        user.set_password(form.cleaned_data["new_password1"])
        user.save(update_fields=["password"])
        auth.update_session_auth_hash(request, user)
        audit.record(user, "user.set-password", user.username)
        live.publish([user.topic])
        messages.success(request, "Your password is set.")
        return redirect("overview")
    return render(
        request, "teams/password.html", {"form": form}, status=400 if form.errors else 200
    )


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def token_list(request: PageRequest) -> HttpResponse:
    form = TokenForm(request.POST or None)
    issued = form.attempt(TokenInput, partial(tokens.create, request.user))
    context = {"form": TokenForm() if issued else form, "issued": issued}
    context |= {"sso_days": settings.SSO_TOKEN_DAYS}
    return render(request, "teams/tokens.html", context, status=form.status)


@require_POST
def revoke_token(request: PageRequest, token_id: int) -> HttpResponse:
    token = tokens.revoke(request.user, token_id)
    messages.success(request, f"Revoked “{token.name}”.")
    return redirect("teams:tokens" if token.user == request.user else token.user)
