"""What people do to a team. The page and the API both call these."""

from django.shortcuts import get_object_or_404

from teams.models import Team, User


def get_team(user: User, namespace: str) -> Team:
    """To outsiders, a team does not exist."""
    return get_object_or_404(Team.objects.visible_to(user.access.scope), namespace=namespace)
