"""The audit log. Never give it env values, commands, passwords or tokens."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.conf import settings
from django.utils.text import Truncator

from cluster.errors import ClusterError
from core.errors import Refusal
from teams.models import AuditEntry, User

LONGEST_NAME = 1000
LONGEST_DETAIL = 20_000  # enough for all the pods of a drained node

client_address: ContextVar[str] = ContextVar("client_address", default="")


def record(
    actor: User | None,
    action: str,
    subject: str,
    *,
    namespace: str = "",
    detail: str = "",
    is_refused: bool = False,
) -> None:
    """`action` reads as `job.submit`. With no actor, it was GPUDeck itself or a stranger."""
    AuditEntry.objects.create(
        actor=actor.username if actor else "",
        address=client_address.get(),
        action=action,
        namespace=_storable(namespace),
        subject=_storable(subject),
        detail=_storable(detail, LONGEST_DETAIL),
        is_refused=is_refused,
    )


@contextmanager
def recording(
    actor: User | None, action: str, subject: str, *, namespace: str = "", detail: str = ""
) -> Iterator[list[str]]:
    """Records the block as done, or as refused and why. Append details to the list it yields.

    Open it outside any transaction, which would roll the refusal's entry back.
    """
    details = [detail] if detail else []
    try:
        yield details
    except Refusal as refusal:
        record(actor, action, subject, namespace=namespace, detail=_why(refusal), is_refused=True)
        raise
    record(actor, action, subject, namespace=namespace, detail="; ".join(details))


def _why(refusal: Refusal) -> str:
    # The API server and its webhooks quote the values that they object to.
    if isinstance(refusal, ClusterError) and not settings.READ_ONLY:
        return f"Kubernetes did not do it: {refusal.status.phrase.lower()}."
    return str(refusal)


def _storable(text: str, longest: int = LONGEST_NAME) -> str:
    return Truncator(text.replace("\0", "")).chars(longest)
