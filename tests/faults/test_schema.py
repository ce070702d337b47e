"""Schemathesis makes up requests from the OpenAPI schema, as a site admin. None may give a 5xx."""

import os
from collections import Counter
from contextlib import suppress

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode

from cluster.resources import NODES
from tests.faults.deck import SPEC, attached
from tests.support.gpus import GPU, described, node
from tests.support.people import unique
from tests.support.postgres import postgres
from tests.support.waiting import eventually

pytestmark = [pytest.mark.tier("faults"), pytest.mark.timeout(3600)]

EXAMPLES = int(os.getenv("FUZZ_EXAMPLES", "12"))  # of each operation, in each mode
SEED = int(os.getenv("FUZZ_SEED", "1"))


@pytest.fixture(scope="module")
def deck(cluster, tmp_path_factory):
    cluster.kube.create(NODES, node({GPU: 8}, labels=described(8)))
    folder, unlimited = tmp_path_factory.mktemp("deck"), {"GPUDECK_REQUESTS_PER_MINUTE": "1000000"}
    with (
        postgres() as server,
        attached(cluster, folder, pace={}, DATABASE_URL=server.url, **unlimited) as deck,
    ):
        yield deck


def make_things(deck):
    """Real values by parameter, since made-up ones would get no further than a 404."""

    def create(path, **body):
        reply = deck.client.post(f"/api/v1/{path}/", json=body)
        assert reply.is_success, reply.text
        return reply.json()

    name = f"a{unique()}"
    spec = {**SPEC, "namespace": name, "name": name}
    create("users", username=name)
    create("teams", name=name, members=[{"username": name, "role": "member"}])
    job = eventually(lambda: create("jobs", **spec))
    service = create(
        "jobs", **{**spec, "type": "custom-serving", "name": "service", "restApiPort": 80}
    )
    return {
        "namespace": name,
        "username": name,
        "id": job["id"],
        "version_id": service["id"],
        "schedule_id": create("schedules", schedule="@yearly", job=spec)["id"],
        "name": "node",
        "service": "service",
    }


def test_no_request_is_answered_with_a_server_error(deck):
    schema = schemathesis.openapi.from_dict(deck.client.get("/api/v1/schema/").json())
    # GPUDeck would call whatever address is made up for a chat destination.
    schema = schema.exclude(method="POST", path_regex="/destinations/")
    operations = [found.ok() for found in schema.get_all_operations()]
    things, statuses, failures = make_things(deck), Counter(), {}

    def call(case, is_realistic):
        if is_realistic:
            case.path_parameters.update(
                {k: things[k] for k in case.path_parameters.keys() & things}
            )
            if isinstance(case.body, dict) and "image" in case.body:
                case.body |= {"image": "python:3", "name": f"job-{statuses.total()}"}
            if isinstance(case.body, dict) and "namespace" in case.body:
                case.body["namespace"] = things["namespace"]
        if isinstance(case.query, dict):
            case.query.pop("follow", None)  # the reply would last as long as the job
        reply = case.call(
            deck.stack.url,
            headers={"X-CSRFToken": deck.client.headers["X-CSRFToken"], "Authorization": ""},
            cookies=dict(deck.client.cookies),
            allow_redirects=False,
            timeout=120,
        )
        statuses[reply.status_code] += 1
        if reply.status_code >= 500:
            request = reply.request
            failures[case.operation.label] = (
                f"{request.url} {request.body!r:.1000} {reply.text:.300}"
            )

    for operation in sorted(
        operations, key=lambda each: (each.method == "delete", -len(each.path))
    ):
        for mode in GenerationMode:

            @seed(SEED)
            @settings(
                max_examples=EXAMPLES,
                phases=[Phase.generate],
                suppress_health_check=list(HealthCheck),
            )
            @given(
                operation.as_strategy(generation_mode=mode), st.sampled_from([True, True, False])
            )
            def fuzz(case, is_realistic):
                call(case, is_realistic)

            with suppress(Unsatisfiable):  # it takes no input that could be wrong
                fuzz()

    print(f"{len(operations)} operations: {statuses}")
    assert failures == {}
    assert statuses[401] == 0
    assert statuses[200] > len(operations)
