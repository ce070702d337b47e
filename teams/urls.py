from django.urls import path

from teams.guard_rails import views as guard_rails
from teams.views import account, audit, teams, users

app_name = "teams"
urlpatterns = [
    path("welcome/<int:user_id>/<str:token>/", account.welcome, name="welcome"),
    path("invitation/<int:user_id>/<str:token>/", account.invitation, name="invitation"),
    path("account/password/", account.password, name="password"),
    path("account/tokens/", account.token_list, name="tokens"),
    path("account/tokens/<int:token_id>/revoke/", account.revoke_token, name="revoke-token"),
    path("audit/", audit.audit_log, name="audit"),
    path("users/", users.user_list, name="users"),
    path("users/<str:username>/", users.user, name="user"),
    path("users/<str:username>/activate/", users.set_active, {"is_active": True}, "activate"),
    path("users/<str:username>/deactivate/", users.set_active, {"is_active": False}, "deactivate"),
    path("users/<str:username>/reset/", users.reset, name="reset"),
    path("teams/", teams.team_list, name="teams"),
    path("teams/<slug:namespace>/", teams.team, name="team"),
    path("teams/<slug:namespace>/invite/", users.invite_member, name="invite"),
    path("teams/<slug:namespace>/members/<str:username>/", teams.set_role, name="set-role"),
    path(
        "teams/<slug:namespace>/members/<str:username>/remove/",
        teams.remove_member,
        name="remove-member",
    ),
    path("teams/<slug:namespace>/guard-rails/", guard_rails.guard_rails, name="guard-rails"),
    path("teams/<slug:namespace>/secrets/", guard_rails.secret_list, name="secrets"),
    path(
        "teams/<slug:namespace>/secrets/<str:secret>/delete/",
        guard_rails.delete_secret,
        name="delete-secret",
    ),
    path("teams/<slug:namespace>/settings/", teams.team_settings, name="settings"),
    path("teams/<slug:namespace>/delete/", teams.delete, name="delete"),
]
