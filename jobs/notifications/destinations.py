"""A team's chat destinations. Only site admins deal with them, since GPUDeck calls their URLs."""

from typing import Annotated

from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from pydantic import Field, StringConstraints

from core.errors import Clash, Refusal
from jobs.notifications import carriers, delivery
from jobs.notifications.carriers import Message, Undelivered
from jobs.notifications.models import Destination
from jobs.notifications.preferences import Events
from teams import audit
from teams.inputs import Input, TeamName
from teams.models import Team, User

DEED = "manage chat destinations"
MOST_PER_TEAM = 10


class DestinationInput(Input):
    name: TeamName
    url: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)] = (
        Field(repr=False, json_schema_extra={"writeOnly": True}, description="An Apprise URL.")
    )
    events: Annotated[Events, Field(min_length=1)] = ["failed", "idle"]


def of_team(actor: User, team: Team) -> QuerySet[Destination]:
    actor.access.check_site_admin(DEED)
    return team.destinations.all()


def create(actor: User, team: Team, given: DestinationInput) -> Destination:
    with audit.recording(actor, "destination.create", given.name, namespace=team.namespace):
        if of_team(actor, team).count() >= MOST_PER_TEAM:
            raise Refusal(f"A team can have {MOST_PER_TEAM} destinations. Remove one first.")
        if not given.url.isprintable():
            raise Refusal("Give one URL, on one line.", field="url")
        service = str(carriers.chat_service(given.url).service_name)
        try:
            with transaction.atomic():
                return team.destinations.create(service=service, **given.model_dump())
        except IntegrityError as error:
            raise Clash("The team has a destination of this name.", field="name") from error


def delete(actor: User, team: Team, destination_id: int) -> None:
    destination = get_object_or_404(of_team(actor, team), pk=destination_id)
    with audit.recording(actor, "destination.delete", destination.name, namespace=team.namespace):
        destination.delete()


def try_out(actor: User, team: Team, destination_id: int) -> None:
    destination = get_object_or_404(of_team(actor, team), pk=destination_id)
    body = f"News of the jobs of {team} will arrive here.\n{settings.SITE_URL}/"
    with audit.recording(actor, "destination.test", destination.name, namespace=team.namespace):
        try:
            delivery.send_to(destination, Message("A test from GPUDeck", body))
        except Undelivered as error:
            raise Refusal(f"The test did not reach {destination}. {error}") from error
