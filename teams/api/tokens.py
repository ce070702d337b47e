from datetime import date, datetime
from http import HTTPStatus
from typing import Any, Self

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.response import Response
from rest_framework.views import APIView

from core.queries import Query
from core.replies import Page, Problem, Reply
from core.rest import Paging
from teams import tokens, users
from teams.inputs import TokenInput
from teams.models import Token
from teams.requests import ApiRequest


class TokenQuery(Query):
    user: str = Field("", description="Whose, for site admins. By default your own.")


class TokenReply(Reply):
    id: int
    name: str
    created_at: datetime
    expires_at: datetime
    last_used_on: date | None

    @classmethod
    def of(cls, token: Token, /, **more: Any) -> Self:
        dates = (token.created_at, token.expires_at, token.last_used_on)
        return cls(token.pk, token.name, *dates, **more)


class NewToken(TokenReply):
    token: str


class TokenPage(Page[TokenReply]):
    pass


class TokenPaging(Paging):
    ordering = "-id"


class TokensView(APIView):
    @extend_schema(
        operation_id="tokens_list",
        parameters=[*TokenQuery.parameters(), *Paging.parameters()],
        responses={200: TokenPage, "4XX": Problem},
    )
    def get(self, request: ApiRequest) -> Response:
        """Lists API tokens, without their secrets."""
        username = TokenQuery.parse(request.query_params).user or request.user.username
        paging = TokenPaging()
        rows = paging.rows(users.get_user(request.user, username).tokens.all(), request)
        return Response(TokenPage(paging.get_next_link(), [TokenReply.of(token) for token in rows]))

    @extend_schema(request=TokenInput, responses={201: NewToken, "4XX": Problem})
    def post(self, request: ApiRequest) -> Response:
        """Creates a token, shown only here. It expires no later than the one that asked for it."""
        parent = request.auth if isinstance(request.auth, Token) else None
        token, secret = tokens.create(request.user, TokenInput.model_validate(request.data), parent)
        return Response(NewToken.of(token, token=secret), HTTPStatus.CREATED)


class TokenView(APIView):
    @extend_schema(responses={204: None, "4XX": Problem})
    def delete(self, request: ApiRequest, id: int) -> Response:
        """Revokes one of your tokens or, for a site admin, anyone's."""
        tokens.revoke(request.user, id)
        return Response(status=HTTPStatus.NO_CONTENT)
