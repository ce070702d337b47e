from django.db.models import QuerySet

from cluster.mirrors import ObjectMirror, Stage
from cluster.models import StoredObject
from cluster.resources import NAMESPACES
from cluster.signals import namespaces_changed
from core.prepared import Prepared


class NamespaceMirror(ObjectMirror):
    resources = [NAMESPACES]
    stage = Stage.PODS

    def changed(self, objects: list[StoredObject]) -> None:
        namespaces_changed.send(StoredObject, names={stored.name for stored in objects})


def namespace_names() -> list[str]:
    return [name for (name,) in _names()]


@Prepared
def _names() -> QuerySet[StoredObject, tuple[str]]:
    return StoredObject.objects.filter(source=NAMESPACES.name).order_by("name").values_list("name")
