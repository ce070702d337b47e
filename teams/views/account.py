from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_http_methods

from core import live
from teams import sign_in
from teams.requests import PageRequest


@login_not_required
@require_GET
def welcome(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    if user := sign_in.redeem(user_id, token):
        auth.login(request, user)
    elif not request.user.is_authenticated:
        return render(request, "teams/link_used.html", status=403)
    return redirect("overview")


@require_http_methods(["GET", "HEAD", "POST"])
def password(request: PageRequest) -> HttpResponse:
    user = request.user
    form_type = PasswordChangeForm if user.has_usable_password() else SetPasswordForm
    form = form_type(user, request.POST or None)
    if form.is_valid():
        form.save()
        auth.update_session_auth_hash(request, user)
        live.publish([user.topic])
        messages.success(request, "Your password is set.")
        return redirect("overview")
    return render(
        request, "teams/password.html", {"form": form}, status=400 if form.errors else 200
    )
