from cluster.mirrors import ObjectMirror, Stage
from cluster.models import StoredObject
from cluster.resources import NAMESPACES


class NamespaceMirror(ObjectMirror):
    resources = [NAMESPACES]
    stage = Stage.PODS


def namespace_names() -> list[str]:
    stored = StoredObject.objects.filter(source=NAMESPACES.name)
    return list(stored.order_by("name").values_list("name", flat=True))
