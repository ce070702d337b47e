"""One policy judges a job's final manifests, whichever way they came."""

from collections.abc import Iterator
from typing import Any

from cluster.resources import JsonObject
from core.errors import NotAllowed, Refusal
from jobs.kinds import BY_RESOURCE
from jobs.kinds.base import Manifest
from jobs.kinds.equipment import BLINDFOLD
from jobs.policy import config_maps
from jobs.policy.masking import MASK, has_mask
from jobs.policy.rules import Judge
from nodes.stacks import kai
from teams.models import Grants, TeamSecret, User

# Mappings whose keys are the user's own words, and not fields
FREE_TEXT = {"annotations", "data", "envvars", "labels", "matchlabels", "nodeselector", "selector"}


def enforce(manifests: list[Manifest], user: User, namespace: str) -> None:
    """Withholds from pods what they do not need, and refuses what the team was not granted."""
    resource, main = manifests[0]
    kind = BY_RESOURCE[resource.name]
    kind.hide_cards(main)
    for pod_set in kind.pod_sets(main):
        withhold(pod_set.template, needs_token=pod_set.needs_token)
    _check_unmasked([body for _, body in manifests])
    if user.access.is_site_admin:
        return
    secrets = TeamSecret.of(namespace).values_list("name", "keys")
    judge = Judge(namespace, Grants.of(namespace), dict(secrets))
    for document in [*(body for _, body in manifests), *kind.implied(main)]:
        for parent, key, value in _fields(document):
            if objection := judge.objection(parent, key, value):
                raise NotAllowed(objection.text, field=objection.field)
    config_maps.check_borrowed(manifests, _fields(main), user)


def _check_unmasked(bodies: list[JsonObject]) -> None:
    """A copy of someone else's job has masks where its secrets were."""
    if has_mask(bodies):
        variables = (p.get("name") for p, key, v in _fields(bodies) if key == "value" and v == MASK)
        where = ", ".join(map(str, dict.fromkeys(variables)))
        raise Refusal(
            f"{MASK} stands for a hidden value{where and f' of {where}'}. Replace or remove it."
        )


def withhold(template: JsonObject, *, needs_token: bool = False) -> None:
    pod = template.get("spec", {})
    account = pod.get("serviceAccountName") or pod.get("serviceAccount") or "default"
    if account == "default" and not needs_token:
        pod.setdefault("automountServiceAccountToken", False)
    is_given_a_fraction = kai.fractions_asked(
        pod.get("schedulerName", ""), template.get("metadata", {}).get("annotations", {})
    )
    for container in [*pod.get("initContainers", []), *pod.get("containers", [])]:
        if BLINDFOLD.is_for(container.get("resources", {})) and not is_given_a_fraction:
            BLINDFOLD.set_variables(container)


def reconsider_cards(template: JsonObject) -> None:
    """For a pod whose requests have changed since `withhold`."""
    for container in template.get("spec", {}).get("containers", []):
        BLINDFOLD.take_from(container)
    withhold(template, needs_token=True)


def _fields(node: Any) -> Iterator[tuple[JsonObject, str, Any]]:
    """Every field at any depth, so that no kind has a corner where the rules do not look.

    Names are folded, since an operator written in Go reads `HostPID` as `hostPID`.
    """
    if isinstance(node, list):
        for item in node:
            yield from _fields(item)
    elif isinstance(node, dict):
        for key, value in node.items():
            name = key.casefold()
            yield node, name, value
            if not is_free_text(name, value):
                yield from _fields(value)


def is_free_text(name: str, value: Any) -> bool:
    is_text = name in FREE_TEXT and isinstance(value, dict)
    return is_text and not any(isinstance(each, dict | list) for each in value.values())
