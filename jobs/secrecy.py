"""Takes a job's secrets out of text that quotes it, such as Kubernetes' errors."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

import msgspec

from cluster.errors import ClusterError
from cluster.models import Event, Owner
from cluster.resources import JsonObject
from jobs.models import Definition
from jobs.policy.masking import MASK, masked

SHORTEST_SECRET = 4
MAY_QUOTE = re.compile(r"denied (the )?request|Invalid value")
CUT = re.compile(r"…|\.\.\.")


def without_secrets(text: str, job_id: UUID) -> str:
    definition = Definition.objects.filter(job_id=job_id).first() if text else None
    if definition is None:
        return masked(text)
    latest = msgspec.json.decode(definition.latest or "0")
    return blanked_out(text, [definition.spec, definition.manifests, latest])


@contextmanager
def discreet(documents: Any) -> Iterator[None]:
    """For calls that send these. The API server and its webhooks quote what they object to."""
    try:
        yield
    except ClusterError as error:
        error.args = (blanked_out(str(error), documents),)
        raise


def mask_events(job_ids: Collection[UUID]) -> None:
    """A controller that is refused a pod passes the answer on in an event."""
    owners = Owner.objects.filter(job_id__in=job_ids)
    for event in Event.objects.filter(subject_uid__in=owners.values("uid"), is_warning=True):
        if MAY_QUOTE.search(event.message):
            job_id = owners.get(uid=event.subject_uid).job_id
            assert job_id
            event.message = without_secrets(event.message, job_id)
            event.save(update_fields=["message"])


def mask_conditions(body: JsonObject) -> None:
    """Or in its object's status."""
    for condition in body.get("status", {}).get("conditions") or []:
        if MAY_QUOTE.search(message := condition.get("message") or ""):
            condition["message"] = blanked_out(message, body)


def blanked_out(text: str, documents: Any) -> str:
    secrets = {form for secret in _hidden(documents, masked(documents)) for form in _forms(secret)}
    for secret in sorted(secrets, key=len, reverse=True):
        text = _without_cut_off(text.replace(secret, MASK), secret)
    return masked(text)


def _hidden(node: Any, mask: Any) -> Iterator[str]:
    if isinstance(node, str):
        parts = [node] if mask == MASK else _masked_parts(node, mask)
        yield from (part.strip() for part in parts if len(part.strip()) >= SHORTEST_SECRET)
    elif isinstance(node, list | dict) and type(mask) is type(node):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield from _hidden(node[key], mask[key])


def _masked_parts(text: str, mask: str) -> Iterator[str]:
    """Such as the value that a command gives to a variable."""
    first, *kept = mask.split(MASK)
    rest = text.removeprefix(first)
    for number, between in enumerate(kept, 1):
        if number == len(kept):
            part = rest.removesuffix(between)
        else:
            part, _, rest = rest.partition(between) if between else ("", "", rest)
        yield part.strip("'\"")


def _forms(secret: str) -> set[str]:
    """As it is, on one line, and as Go and Python quote it."""
    quoted = json.dumps(secret, ensure_ascii=False)[1:-1]
    as_go_json = re.sub("[<>&]", lambda found: f"\\u{ord(found[0]):04x}", quoted)
    forms = {secret, " ".join(secret.split()), quoted, as_go_json, json.dumps(secret)[1:-1]}
    return forms | {repr(secret)[1:-1]}


def _without_cut_off(text: str, secret: str) -> str:
    for cut in reversed([*CUT.finditer(text)]):
        starts = range(max(cut.start() - len(secret), 0), cut.start() - SHORTEST_SECRET)
        start = next((at for at in starts if secret.startswith(text[at : cut.start()])), None)
        if start is not None:
            text = text[:start] + MASK + text[cut.end() :]
    return text
