from cluster.mirrors import ObjectMirror, Stage
from cluster.models import StoredObject
from cluster.resources import NAMESPACES
from cluster.signals import namespaces_changed


class NamespaceMirror(ObjectMirror):
    resources = [NAMESPACES]
    stage = Stage.PODS

    def changed(self, objects: list[StoredObject]) -> None:
        namespaces_changed.send(StoredObject, names={stored.name for stored in objects})


def namespace_names() -> list[str]:
    stored = StoredObject.objects.filter(source=NAMESPACES.name)
    return list(stored.order_by("name").values_list("name", flat=True))
