from datetime import datetime
from http import HTTPStatus
from typing import Any, Self

from drf_spectacular.utils import extend_schema
from rest_framework.response import Response
from rest_framework.views import APIView

from core.replies import Page, Problem, Reply
from core.rest import Paging
from teams import users
from teams.inputs import UserChanges, UserInput
from teams.models import User
from teams.requests import ApiRequest, public_url


class TeamRole(Reply):
    name: str
    namespace: str
    role: str


class UserReply(Reply):
    username: str
    email: str
    kubernetes_name: str
    is_site_admin: bool
    is_active: bool
    last_sign_in: datetime | None
    teams: list[TeamRole]

    @classmethod
    def of(cls, user: User, **more: Any) -> Self:
        return cls(
            username=user.username,
            email=user.email,
            kubernetes_name=user.kubernetes_name,
            is_site_admin=user.is_superuser,
            is_active=user.is_active,
            last_sign_in=user.last_login,
            teams=[
                TeamRole(each.team.name, each.team.namespace, each.get_role_display())
                for each in user.memberships.all()
            ],
            **more,
        )


class InvitedUser(UserReply):
    link: str


class UserPage(Page[UserReply]):
    pass


class UserPaging(Paging):
    ordering = "username"


class UsersView(APIView):
    @extend_schema(
        operation_id="users_list",
        parameters=[*users.UserFilter.parameters(), *Paging.parameters()],
        responses={200: UserPage, "4XX": Problem},
    )
    def get(self, request: ApiRequest) -> Response:
        """Lists users, for site admins."""
        paging = UserPaging()
        rows = paging.rows(
            users.UserFilter.parse(request.query_params).apply(request.user), request
        )
        return Response(UserPage(paging.get_next_link(), [UserReply.of(user) for user in rows]))

    @extend_schema(request=UserInput, responses={201: InvitedUser, "4XX": Problem})
    def post(self, request: ApiRequest) -> Response:
        """Creates a user. Only this reply has `link`, which lets them in once, within 3 days."""
        user, path = users.create(request.user, UserInput.model_validate(request.data))
        return Response(InvitedUser.of(user, link=public_url(request, path)), HTTPStatus.CREATED)


class UserView(APIView):
    @extend_schema(responses={200: UserReply, "4XX": Problem})
    def get(self, request: ApiRequest, username: str) -> Response:
        """One user, for site admins and for that user."""
        return Response(UserReply.of(users.get_user(request.user, username)))

    @extend_schema(request=UserChanges, responses={200: UserReply, "4XX": Problem})
    def patch(self, request: ApiRequest, username: str) -> Response:
        """Changes a user. `isActive: false` deactivates them."""
        changes = UserChanges.model_validate(request.data)
        return Response(UserReply.of(users.update(request.user, username, changes)))


class ResetView(APIView):
    @extend_schema(request=None, responses={200: InvitedUser, "4XX": Problem})
    def post(self, request: ApiRequest, username: str) -> Response:
        """Ends a user's password, single sign-on, sessions and tokens, and returns a new link."""
        user, path = users.reset(request.user, username)
        return Response(InvitedUser.of(user, link=public_url(request, path)))
