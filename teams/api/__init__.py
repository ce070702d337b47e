from django.urls import path

from teams.api import audit, teams, tokens, users
from teams.guard_rails import api as guard_rails

urlpatterns = [
    path("users/", users.UsersView.as_view()),
    path("users/<str:username>/", users.UserView.as_view()),
    path("users/<str:username>/reset/", users.ResetView.as_view()),
    path("teams/", teams.TeamsView.as_view()),
    path("teams/<slug:namespace>/", teams.TeamView.as_view()),
    path("teams/<slug:namespace>/members/", teams.MembersView.as_view()),
    path("teams/<slug:namespace>/members/<str:username>/", teams.MemberView.as_view()),
    path("teams/<slug:namespace>/grants/", guard_rails.GrantsView.as_view()),
    path("teams/<slug:namespace>/secrets/", guard_rails.SecretsView.as_view()),
    path("teams/<slug:namespace>/secrets/<str:secret>/", guard_rails.SecretView.as_view()),
    path("tokens/", tokens.TokensView.as_view()),
    path("tokens/<int:id>/", tokens.TokenView.as_view()),
    path("audit/", audit.AuditView.as_view()),
    path("audit/export/", audit.ExportView.as_view(), name="audit-export"),
]
