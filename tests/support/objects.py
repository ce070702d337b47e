"""Objects as someone would make them with kubectl."""

from jobs.kinds.batch import JOBS


def batch_job(namespace, name, command="sleep 600", gpus=0, metadata=None, **spec):
    container = {
        "name": "main",
        "image": "python:3",
        "command": ["sh", "-c", command],
        "resources": {"limits": {"nvidia.com/gpu": gpus}},
    }
    pod = {"containers": [container], "restartPolicy": "Never", "terminationGracePeriodSeconds": 1}
    return JOBS.manifest(
        {"name": name, "namespace": namespace, **(metadata or {})},
        spec={"backoffLimit": 0, "template": {"spec": pod}, **spec},
    )


def reference_to(owner):
    metadata = owner["metadata"]
    return {
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": metadata["name"],
        "uid": metadata["uid"],
        "controller": True,
    }


def names_in(kube, resource, namespace):
    return [
        item["metadata"]["name"] for item in kube.json("GET", resource.path(namespace))["items"]
    ]
