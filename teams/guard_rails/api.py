from datetime import datetime
from http import HTTPStatus
from typing import Self

from drf_spectacular.utils import PolymorphicProxySerializer, extend_schema
from rest_framework.response import Response
from rest_framework.views import APIView

from core.replies import Page, Problem, Reply
from teams.guard_rails import grants, secrets
from teams.guard_rails.grants import GrantsInput
from teams.models import TeamSecret
from teams.requests import ApiRequest
from teams.teams import get_team

ANY_SECRET = PolymorphicProxySerializer("NewSecret", dict(secrets.KINDS), "kind")


class SecretReply(Reply):
    name: str
    kind: str
    keys: list[str]
    created_by: str
    created_at: datetime

    @classmethod
    def of(cls, row: TeamSecret) -> Self:
        return cls(row.name, row.kind, row.keys, row.created_by.username, row.created_at)


class SecretPage(Page[SecretReply]):
    pass


class GrantsView(APIView):
    @extend_schema(responses={200: GrantsInput, "4XX": Problem})
    def get(self, request: ApiRequest, namespace: str) -> Response:
        """What the team's jobs may do beyond the defaults."""
        current = GrantsInput.of(get_team(request.user, namespace))
        return Response(current.model_dump(by_alias=True))

    @extend_schema(request=GrantsInput, responses={200: GrantsInput, "4XX": Problem})
    def put(self, request: ApiRequest, namespace: str) -> Response:
        """Replaces the team's grants."""
        team, given = get_team(request.user, namespace), GrantsInput.model_validate(request.data)
        return Response(grants.set_grants(request.user, team, given).model_dump(by_alias=True))


class SecretsView(APIView):
    @extend_schema(operation_id="teams_secrets_list", responses={200: SecretPage, "4XX": Problem})
    def get(self, request: ApiRequest, namespace: str) -> Response:
        """Lists the team's secrets. Their values cannot be read."""
        rows = TeamSecret.of(get_team(request.user, namespace).namespace).select_related(
            "created_by"
        )
        return Response(SecretPage(None, [SecretReply.of(row) for row in rows]))

    @extend_schema(request=ANY_SECRET, responses={201: SecretReply, "4XX": Problem})
    def post(self, request: ApiRequest, namespace: str) -> Response:
        """Adds a secret."""
        team = get_team(request.user, namespace)
        kind, input_type = secrets.input_type(request.data)
        given = input_type.model_validate({**request.data, "kind": kind})
        return Response(
            SecretReply.of(secrets.create(request.user, team, given)), HTTPStatus.CREATED
        )


class SecretView(APIView):
    @extend_schema(responses={204: None, "4XX": Problem})
    def delete(self, request: ApiRequest, namespace: str, secret: str) -> Response:
        """Deletes a secret. Pods that already run keep its values."""
        secrets.delete(request.user, get_team(request.user, namespace), secret)
        return Response(status=HTTPStatus.NO_CONTENT)
