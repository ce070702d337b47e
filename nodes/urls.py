from django.urls import path

from nodes import views

app_name = "nodes"
urlpatterns = [
    path("", views.fleet_page, name="fleet"),
    path("<name>/", views.detail, name="detail"),
    path("<name>/cards/<int:position>/", views.card, name="card"),
    path("<name>/cordon/", views.cordon, name="cordon"),
    path("<name>/uncordon/", views.uncordon, name="uncordon"),
    path("<name>/topology/", views.topology, name="topology"),
    path("<name>/topology/remove/", views.remove_topology, name="remove-topology"),
]
