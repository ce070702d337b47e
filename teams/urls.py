from django.urls import path

from teams.views import account, teams

app_name = "teams"
urlpatterns = [
    path("welcome/<int:user_id>/<str:token>/", account.welcome, name="welcome"),
    path("account/password/", account.password, name="password"),
    path("teams/<slug:namespace>/", teams.team, name="team"),
]
