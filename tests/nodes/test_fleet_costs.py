from django.db import connection
from django.test.utils import CaptureQueriesContext

from cluster.resources import NODES
from nodes import fleet
from nodes.metrics import store
from tests.support.waiting import eventually


def test_one_row_tells_whether_any_node_has_changed(kube, add_node, monkeypatch):
    monkeypatch.setattr(store, "taken_at", lambda: 1)  # or each poll would load all nodes anyway

    def costs_one_query():
        with CaptureQueriesContext(connection) as queries:
            fleet.current()
        return len(queries) == 1 and "SUM(" in queries[0]["sql"]

    name = add_node({"nvidia.com/gpu": 8})
    eventually(lambda: name in fleet.current().by_name)
    eventually(costs_one_query)

    kube.patch(NODES, "", name, {"spec": {"unschedulable": True}})
    eventually(lambda: fleet.current().by_name[name].facts.cordoned)
