from collections import defaultdict
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.response import Response
from rest_framework.views import APIView

from core.replies import Page, Problem, Reply
from core.rest import Paging
from teams import members, teams
from teams.access import Role
from teams.inputs import MembersInput, RoleInput, TeamChanges, TeamInput
from teams.models import Membership, Team
from teams.quotas.actions import quotas_of
from teams.requests import ApiRequest


class Member(Reply):
    username: str
    role: str
    is_from_sso: bool


class TeamReply(Reply):
    name: str
    namespace: str
    is_isolated: bool
    sso_groups: dict[str, list[str]]
    members: list[Member]
    quota: dict[str, Any]


def team_replies(rows: Sequence[Team]) -> list[TeamReply]:
    memberships = Membership.objects.filter(team__in=rows).order_by("user__username")
    by_team = defaultdict(list)
    for team_id, username, role, is_from_sso in memberships.values_list(
        "team", "user__username", "role", "is_from_sso"
    ):
        by_team[team_id].append(Member(username, Role(role).label, is_from_sso))
    quotas = quotas_of(rows)
    return [
        TeamReply(
            name=team.name,
            namespace=team.namespace,
            is_isolated=team.is_isolated,
            sso_groups=team.sso_groups,
            members=by_team[team.pk],
            quota=quotas[team.pk],
        )
        for team in rows
    ]


def team_response(team: Team, status: HTTPStatus = HTTPStatus.OK) -> Response:
    return Response(team_replies([team])[0], status)


class TeamPage(Page[TeamReply]):
    pass


class TeamPaging(Paging):
    ordering = "name"


class TeamsView(APIView):
    @extend_schema(
        operation_id="teams_list",
        parameters=Paging.parameters(),
        responses={200: TeamPage, "4XX": Problem},
    )
    def get(self, request: ApiRequest) -> Response:
        """Lists your teams; for a site admin, all."""
        paging = TeamPaging()
        rows = paging.rows(Team.objects.visible_to(request.user.access.scope), request)
        return Response(TeamPage(paging.get_next_link(), team_replies(rows)))

    @extend_schema(request=TeamInput, responses={201: TeamReply, "4XX": Problem})
    def post(self, request: ApiRequest) -> Response:
        """Creates a team, and creates or adopts its namespace."""
        team = teams.create(request.user, TeamInput.model_validate(request.data))
        return team_response(team, HTTPStatus.CREATED)


class TeamView(APIView):
    @extend_schema(responses={200: TeamReply, "4XX": Problem})
    def get(self, request: ApiRequest, namespace: str) -> Response:
        """One team, with its members."""
        return team_response(teams.get_team(request.user, namespace))

    @extend_schema(request=TeamChanges, responses={200: TeamReply, "4XX": Problem})
    def patch(self, request: ApiRequest, namespace: str) -> Response:
        """Changes a team's settings."""
        team = teams.get_team(request.user, namespace)
        changes = TeamChanges.model_validate(request.data)
        return team_response(teams.update(request.user, team, changes))

    @extend_schema(responses={204: None, "4XX": Problem})
    def delete(self, request: ApiRequest, namespace: str) -> Response:
        """Deletes a team. Its namespace and its jobs stay."""
        teams.delete(request.user, teams.get_team(request.user, namespace))
        return Response(status=HTTPStatus.NO_CONTENT)


class MembersView(APIView):
    @extend_schema(request=MembersInput, responses={200: TeamReply, "4XX": Problem})
    def post(self, request: ApiRequest, namespace: str) -> Response:
        """Adds all of these users, or none. Whoever is in the team already keeps their role."""
        team = teams.get_team(request.user, namespace)
        members.add(request.user, team, MembersInput.model_validate(request.data))
        return team_response(team)


class MemberView(APIView):
    @extend_schema(request=RoleInput, responses={200: TeamReply, "4XX": Problem})
    def patch(self, request: ApiRequest, namespace: str, username: str) -> Response:
        """Changes a member's role."""
        team = teams.get_team(request.user, namespace)
        role = RoleInput.model_validate(request.data).as_role
        members.set_role(request.user, team, username, role)
        return team_response(team)

    @extend_schema(responses={204: None, "4XX": Problem})
    def delete(self, request: ApiRequest, namespace: str, username: str) -> Response:
        """Removes a member. Their jobs keep running. A single sign-on group can bring them back."""
        members.remove(request.user, teams.get_team(request.user, namespace), username)
        return Response(status=HTTPStatus.NO_CONTENT)
