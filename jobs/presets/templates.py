"""A team's templates: filled forms to start from."""

from typing import Annotated, Any

from django.db.models import Q, QuerySet
from django.shortcuts import get_object_or_404
from pydantic import Field

from core.errors import Clash, NotAllowed, Refusal
from jobs.kinds import parse_spec
from jobs.kinds.spec import JobSpec
from jobs.presets.models import Template
from jobs.presets.scrubbing import scrubbed
from teams import audit
from teams.inputs import Input, Line, Required
from teams.models import Team, User

MOST_PER_TEAM = 200
ANY_NAME = "unnamed"  # a template needs none, and a spec does

Title = Annotated[Line, Field(max_length=60), Required]


class TemplateInput(Input):
    name: Title
    job: dict[str, Any] = Field(description="As for POST /jobs/. Its name is not kept.")

    def spec(self) -> JobSpec:
        return parse_spec({**self.job, "name": ANY_NAME})


def of_teams_seen_by(user: User) -> Q:
    scope = user.access.scope
    return Q(team__isnull=False) if scope.everything else Q(team__namespace__in=scope.namespaces)


def visible_to(user: User) -> QuerySet[Template]:
    return Template.objects.filter(of_teams_seen_by(user)).select_related("team", "saved_by")


def get_template(user: User, template_id: int) -> Template:
    return get_object_or_404(visible_to(user), pk=template_id)


def save(user: User, given: TemplateInput) -> Template:
    """Replaces one of the same name, for those who may delete it."""
    spec = given.spec()
    with audit.recording(user, "template.save", given.name, namespace=spec.namespace):
        if not user.access.may_submit_to(spec.namespace):
            raise NotAllowed(f"You may not save templates in {spec.namespace}.")
        team = Team.objects.filter(namespace=spec.namespace).first()
        if team is None:
            raise Refusal(f"Templates belong to teams, and {spec.namespace} has none.")
        others = Template.objects.filter(team=team)
        former = others.filter(name=given.name).first()
        if former and not user.access.may_control(team.namespace, former.saved_by_id):
            raise Clash(f"{former.saved_by.username} has a template of this name.", field="name")
        if not former and others.count() >= MOST_PER_TEAM:
            raise Clash(f"{team} has {MOST_PER_TEAM} templates. Delete one first.")
        kept = {key: v for key, v in spec.chosen().items() if key not in ("name", "namespace")}
        facts = {"spec": scrubbed(kept), "saved_by": user}
        return Template.objects.update_or_create(facts, team=team, name=given.name)[0]


def delete(user: User, template: Template) -> None:
    namespace = template.team.namespace
    with audit.recording(user, "template.delete", template.name, namespace=namespace):
        if not user.access.may_control(namespace, template.saved_by_id):
            raise NotAllowed("Only who saved a template, or a team admin, may delete it.")
        template.delete()
