from django.urls import path

from teams import views

app_name = "teams"
urlpatterns = [
    path("welcome/<int:user_id>/<str:token>/", views.welcome, name="welcome"),
    path("account/password/", views.password, name="password"),
]
