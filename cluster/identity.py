from cluster.errors import ClusterError, Forbidden
from cluster.gateway import kubernetes
from cluster.models import Identity
from cluster.resources import NAMESPACES


def bind() -> None:
    """Ties the database to the cluster on first use, and refuses any other from then on."""
    cluster = kubernetes()
    try:
        uid = cluster.get(NAMESPACES, "", "kube-system")["metadata"]["uid"]
    except Forbidden:
        uid = ""
    known, _ = Identity.objects.get_or_create(
        pk=1, defaults={"uid": uid, "address": cluster.address}
    )
    if not (known.uid == uid if known.uid and uid else known.address == cluster.address):
        raise ClusterError(
            f"This data folder belongs to another cluster (last seen at {known.address}), "
            f"so use a new --data-dir for the one at {cluster.address}."
        )
    Identity.objects.update(uid=uid or known.uid, address=cluster.address)
