"""A real Prometheus in a pod, behind a Service with the labels that its operator gives one."""

import json

from cluster.resources import PODS, SERVICES
from tests.node.real_cluster import NODE
from tests.support.waiting import eventually

NAMESPACE = "kube-system"
UTILIZATION = [40, 80]

READINGS = "".join(
    f'DCGM_FI_DEV_GPU_UTIL{{Hostname="{NODE}",gpu="{card}",UUID="GPU-{card}"}} {value}\n'
    for card, value in enumerate(UTILIZATION)
)
SCRAPE = {
    "job_name": "dcgm-exporter",
    "scrape_interval": "1s",
    "static_configs": [{"targets": ["localhost:9400"]}],
}
SCRIPT = """printf %s "$1" > metrics; printf %s "$2" > prometheus.yml
httpd -p 9400; exec prometheus"""


def install(kube):
    labels = {"operated-prometheus": "true"}
    metadata = {"name": "prometheus", "namespace": NAMESPACE, "labels": labels}
    container = {
        "name": "prometheus",
        "image": "prometheus:1",
        "workingDir": "/tmp",
        "command": ["sh", "-c", SCRIPT, "sh", READINGS, json.dumps({"scrape_configs": [SCRAPE]})],
    }
    service = {"clusterIP": "None", "selector": labels, "ports": [{"name": "web", "port": 9090}]}
    kube.create(SERVICES, SERVICES.manifest(metadata, spec=service))
    accounts = f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts"
    eventually(lambda: kube.json("GET", accounts)["items"])
    kube.create(PODS, PODS.manifest(metadata, spec={"containers": [container]}))
