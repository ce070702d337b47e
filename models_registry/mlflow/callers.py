"""Who is calling, and which of their teams' models a name means: MLflow has no teams."""

from base64 import b64decode
from dataclasses import dataclass
from http import HTTPStatus
from typing import Self

from rest_framework.exceptions import AuthenticationFailed

from core.errors import NotAllowed, Refusal
from core.prepared import Prepared
from models_registry import actions
from models_registry.ledger import Missing
from models_registry.models import RegisteredModel
from teams.access import Scope
from teams.models import User
from teams.tokens import BearerAuthentication

TEAM_TAG = "gpudeck.team"
TEAM_PREFIX = "team/"

_models_named = Prepared(lambda name: RegisteredModel.objects.filter(name=name))


class Unknown(Refusal):
    status = HTTPStatus.UNAUTHORIZED


@dataclass(frozen=True)
class Caller:
    user: User
    team: str  # the namespace to which they have narrowed themselves, if any

    @classmethod
    def of(cls, authorization: str) -> Self:
        name, token = _credentials(authorization)
        try:
            user, _ = BearerAuthentication().authenticate_credentials(token)
        except AuthenticationFailed as error:
            raise Unknown(str(error)) from error
        team = name.removeprefix(TEAM_PREFIX) if name.startswith(TEAM_PREFIX) else ""
        if team and not (team.isprintable() and user.access.scope.sees(team)):
            raise NotAllowed(f"You are in no team that has the namespace “{team:.100}”.")
        return cls(user, team)

    @property
    def scope(self) -> Scope:
        return Scope(namespaces=frozenset([self.team])) if self.team else self.user.access.scope

    def model(self, name: str) -> RegisteredModel:
        match self._named(name):
            case []:
                raise Missing(f"Registered Model with name={name} not found")
            case [model]:
                return model
            case several:
                teams = sorted(model.namespace for model in several)
                raise Refusal(
                    f"{' and '.join(teams)} each have a model named “{name}”. Say which you mean: "
                    f"set MLFLOW_TRACKING_USERNAME={TEAM_PREFIX}{teams[0]}, "
                    "and MLFLOW_TRACKING_PASSWORD to your token."
                )

    def team_for_new(self, name: str, tagged: str | None) -> str:
        if tagged and self.team and tagged != self.team:
            raise Refusal(f"The tag {TEAM_TAG} says {tagged}, but the user name {self.team}.")
        if named := tagged or self.team:
            return named
        # Clients create a model before each version, and carry on if they hear that it exists.
        for taken in self._named(name):
            raise actions.NameTaken(name, taken.namespace)
        match actions.namespaces_for(self.user):
            case []:
                raise NotAllowed("Only a member of a team may create a model.")
            case [only]:
                return only
            case several:
                raise Refusal(
                    f"Say whose model this is: set its tag {TEAM_TAG} to one of "
                    f"{', '.join(several)}."
                )

    def _named(self, name: str) -> list[RegisteredModel]:
        return [model for model in _models_named(name) if self.scope.sees(model.namespace)]


def _credentials(authorization: str) -> tuple[str, str]:
    scheme, _, given = authorization.partition(" ")
    if scheme.lower() == "bearer":
        return "", given.strip()
    if scheme.lower() != "basic":
        raise Unknown("Give a GPUDeck token, as MLFLOW_TRACKING_TOKEN or as the password.")
    try:
        name, _, token = b64decode(given).decode().partition(":")
    except ValueError:
        raise Unknown("The Basic credentials are malformed.") from None
    return name, token
