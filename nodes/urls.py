from django.urls import path

from nodes import views

app_name = "nodes"
urlpatterns = [
    path("", views.fleet_page, name="fleet"),
    path("<str:name>/", views.detail, name="detail"),
    path("<str:name>/cards/<int:position>/", views.card, name="card"),
    path("<str:name>/cordon/", views.cordon, name="cordon"),
    path("<str:name>/uncordon/", views.uncordon, name="uncordon"),
    path("<str:name>/topology/", views.topology, name="topology"),
    path("<str:name>/topology/remove/", views.remove_topology, name="remove-topology"),
]
