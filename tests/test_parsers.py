"""Whatever a parser is given, it reads it sensibly or refuses it in words.

Those of Arena lines, manifests, log streams and MLflow filters have such tests beside their others.
"""

import json
import math
import os
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from io import BytesIO
from itertools import islice

import pydantic
import pytest
from django.test import RequestFactory, override_settings
from django.urls import get_resolver
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from rest_framework.exceptions import ParseError

from cluster.errors import ClusterError
from cluster.gateway import failure
from cluster.requests import amount
from core.errors import Refusal
from core.queries import Query
from core.rest import JsonParser
from jobs.diagnosis.reading import Line, clue_in
from jobs.kinds import WITH_FORMS, parse_spec
from jobs.kinds.values import _seconds
from jobs.logs.query import LogQuery, moment_of
from jobs.logs.view import parse_bookmarks
from jobs.policy.masking import MASK
from jobs.schedules.timing import Timing
from jobs.secrecy import blanked_out
from models_registry.mlflow.callers import _credentials
from nodes import nvidia_smi, partitions
from nodes.stacks import gpu_share, gpu_topology, hami, kai
from teams.quotas.terms import Quota
from teams.requests import client_address
from tests.support.damage import any_json, damaged
from tests.support.gpus import GPU, dcgm, described, node, pod, readings_of, state_of

many = settings(max_examples=int(os.getenv("PARSER_EXAMPLES", "100")))
REFUSED = (Refusal, pydantic.ValidationError)
STAMP = "2027-01-02T07:00:55.515016577Z"
TOPOLOGY = (
    "\tGPU0\tGPU1\tNIC0\tCPU Affinity\tNUMA Affinity\n"
    "GPU0\t X \tNV4\tPIX\t0-7\t0\nGPU1\tNV4\t X \tNODE\t8-15\t1\nNIC0\tPIX\tNODE\t X \n"
)
VALUES = ("16Gi", "500m", "2h30m", "a=b", "1", "/data", "python:3", "4g", "s3://a/b", "1g.10gb")


@many
@given(st.sampled_from(sorted(WITH_FORMS)), st.data())
def test_options_of_every_kind(job_type, data):
    fields = WITH_FORMS[job_type].spec_type.model_fields
    names = sorted(field.alias or name for name, field in fields.items() if name != "type")
    text = damaged(*VALUES)
    values = text | any_json | st.lists(text, max_size=2) | st.dictionaries(text, text, max_size=2)
    options = data.draw(st.dictionaries(st.sampled_from(names), values, max_size=2))
    base = {"type": job_type, "namespace": "a", "name": "a", "image": "python:3", "command": "true"}

    with suppress(*REFUSED):
        chosen = parse_spec(base | options).chosen()
        assert json.loads(json.dumps(chosen, allow_nan=False)) == chosen


@many
@given(st.integers(0, 999), st.integers(0, 99), st.integers(0, 99), st.sampled_from(["", " "]))
def test_lengths_of_time_add_up(hours, minutes, seconds, gap):
    text = f"{hours}h{gap}{minutes}m{gap}{seconds}s"
    length = timedelta(hours=hours, minutes=minutes, seconds=seconds)

    assert _seconds(text) == length.total_seconds()
    assert datetime.now(UTC) <= moment_of(text) + length <= datetime.now(UTC)


@many
@given(
    damaged("30 2 * * mon-fri", "0 0 22 * * ?", "*/5 1-3 L feb 5#2", "@daily", "0 0 LW * *"),
    st.sampled_from(["UTC", "Europe/Berlin", "Australia/Lord_Howe"]) | damaged("Asia/Tokyo"),
    st.none() | damaged("2031-12-31 18:00", "9999-12-31", "0001-01-01T00:00+10:00"),
)
def test_schedules(expression, zone, deadline):
    try:
        timing = Timing(schedule=expression, time_zone=zone, deadline=deadline)
    except pydantic.ValidationError:
        return
    start = datetime(2027, 3, 27, tzinfo=UTC)
    runs = [start, *islice(timing.runs_after(start), 3)]

    assert runs == sorted(set(runs))
    assert timing.in_words
    assert Timing.model_validate(timing.model_dump(mode="json")) == timing


def descendants(base):
    return [each for child in base.__subclasses__() for each in (child, *descendants(child))]


@many
@given(st.data())
def test_query_strings(data):
    assert get_resolver().url_patterns  # which loads them all
    kind = data.draw(st.sampled_from(sorted(descendants(Query), key=repr)))
    names = st.sampled_from([field.alias or name for name, field in kind.model_fields.items()])
    texts = damaged(
        "1", "true", "RUNNING", "-created", "2027-01-02", "1h", "0001-01-01T00:00+05:00"
    )

    with suppress(Refusal):
        query = kind.parse(data.draw(st.dictionaries(names, texts, max_size=3)))
        assert query.link().startswith("?")


@many
@given(damaged("1h30m", "2027-01-02T07:00:00 02:00", "0001-01-01T00:00:00Z", "9999d"))
def test_the_start_of_a_log(since):
    with suppress(Refusal):
        assert moment_of(LogQuery.parse({"since": since}).since).tzinfo == UTC


@many
@given(damaged(f"1a2b_0_{STAMP}_3,3c4d,5e6f_1__0"))
def test_places_in_a_log(text):
    with suppress(Refusal):
        assert parse_bookmarks(text).keys() == {e.split("_")[0] for e in text.split(",") if e}


@many
@given(
    st.lists(
        damaged(
            "[rank3]: torch.OutOfMemoryError: CUDA out of memory.",
            "\x1b[31mKeyError: 'a'",
            "ModuleNotFoundError: No module named 'a'",
        ),
        max_size=4,
    )
)
def test_last_words_of_a_log(lines):
    tail = [Line.of(f"{STAMP} {line}".encode()) for line in lines]

    if clue := clue_in(tail, exit_code=1):
        assert any(line.text.startswith(clue.evidence[-1]) for line in tail)


@many
@given(damaged(TOPOLOGY))
def test_topologies(text):
    with suppress(Refusal):
        links = nvidia_smi.parse(text).links
        assert links == [list(column) for column in zip(*links, strict=True)]


@many
@given(damaged("1g.10gb", "2c.3g.40gb", "1g.10gb.me"), damaged("NVIDIA A30", "NVIDIA H200"))
def test_mig_profiles(profile, model):
    share = partitions.share_of(profile, model)

    assert share is None or 0 < share <= 1
    assert (partitions.instances_per_card(profile, model) or 0) >= (share is not None)


def hami_node(text):
    register = text(
        "GPU-a,10,15360,100,NVIDIA-T4,0,true:", '[{"id":"GPU-a","devmem":15360,"health":true}]'
    )
    scores = text('[{"uuid":"GPU-a","score":{"GPU-b":200}}]')
    return [
        node({GPU: 10}, annotations={hami.REGISTER: register, hami.SCORES: scores}),
        pod("a", {GPU: 1}, {hami.ALLOCATED: text("GPU-a,NVIDIA,3000,30:;")}),
    ]


def shared_node(text):
    return [
        node({gpu_share.MEMORY: 64, gpu_share.CARDS: 4}),
        pod("a", {gpu_share.MEMORY: 4}, {gpu_share.MEMORY_ALLOCATION: text('{"0":{"1":4}}')}),
    ]


def topology_node(text):
    data = {"devices": text('{"0":"Healthy"}'), "linkType": text('[["X","NV1"],["NV1","X"]]')}
    return [
        node({gpu_topology.GPU: 2}),
        pod("a", {gpu_topology.GPU: 1}, {gpu_topology.GROUP: text("0,1")}),
        {"kind": "ConfigMap", "data": data | {"bandwidth": text("[[0,1.5],[1.5,0]]")}},
    ]


def kai_node(text):
    group = {kai.GROUP: "g"}
    return [
        node({GPU: 2}, labels=described(2)),
        pod("held", {GPU: 1}, namespace=kai.RESERVATION_NAMESPACES[0], labels=group),
        pod("a", {}, {"gpu-fraction": text("0.5", ""), "gpu-memory": text("2000")}, labels=group),
    ]


def labelled_node(text):
    product = text("NVIDIA-H100-80GB-HBM3-MIG-1g.10gb", "NVIDIA-L4-SHARED")[:63]  # as any label
    numbers = {name: text("2")[:63] for name in ("gpu_replicas", "gpu_memory")}
    return [node({GPU: 14}, labels=described(text("2", "14")[:63], product, **numbers))]


@pytest.mark.parametrize("make", [hami_node, shared_node, topology_node, kai_node, labelled_node])
@many
@given(st.data())
def test_what_nodes_and_pods_say_of_their_gpus(make, data):
    state = state_of(*make(lambda *samples: data.draw(damaged(*samples))))

    assert not any("What it says of its GPUs" in text for text in state.inventory.problems)
    assert all(0 <= figure < 1000 for figure in state.figures[:4])


@many
@given(st.data())
def test_readings(data):
    label = damaged("0", "1g.10gb").filter(lambda text: not {"\n", '"'} & set(text))
    names = st.sampled_from(["gpu", "GPU_I_ID", "GPU_I_PROFILE", "pod", "namespace", "vgpu"])
    metrics = st.sampled_from(
        ["DEV_GPU_UTIL", "DEV_FB_USED", "PROF_GR_ENGINE_ACTIVE", "DEV_XID_ERRORS"]
    )
    values = st.floats() | st.floats(0, 1)
    samples = st.lists(
        st.tuples(metrics, values, st.dictionaries(names, label, max_size=3)), max_size=4
    )
    text = "".join(dcgm(metric, 0, value, **labels) for metric, value, labels in data.draw(samples))

    for card in readings_of(text):
        assert card.utilization is None or 0 <= card.utilization <= 100


@many
@given(damaged("1.5Gi", "500m", "12e6", "3"))
def test_quantities(text):
    with suppress(ValueError):
        assert math.isfinite(amount(text))


@many
@given(st.data())
def test_quotas(data):
    names = st.sampled_from([field.alias or name for name, field in Quota.model_fields.items()])
    text = damaged("H100", *VALUES)
    values = text | any_json | st.dictionaries(text, st.integers(0, 9), max_size=2)

    with suppress(pydantic.ValidationError):
        quota = Quota.model_validate(data.draw(st.dictionaries(names, values, max_size=2)))
        assert Quota.model_validate(quota.model_dump(mode="json", by_alias=True)) == quota


@many
@given(damaged('{"a": [1.5, "\\u00e9", null]}').map(str.encode) | st.binary())
def test_request_bodies(body):
    with suppress(ParseError):
        assert JsonParser().parse(BytesIO(body)) == json.loads(body)


@many
@given(
    st.integers(300, 599), damaged('{"code": 422, "message": "a"}').map(str.encode) | st.binary()
)
def test_errors_from_kubernetes(code, body):
    assert isinstance(failure(code, body), ClusterError)


@many
@given(damaged("Bearer gpudeck_a", "Basic dGVhbS9hOmdwdWRlY2tfYQ=="))
def test_credentials_for_mlflow(header):
    with suppress(Refusal):
        assert [type(part) for part in _credentials(header)] == [str, str]


@many
@given(damaged("203.0.113.9, 2001:db8::1"))
def test_a_forwarded_address_is_the_proxys_word_alone(claimed):
    request = RequestFactory().get("/", headers={"X-Forwarded-For": f"{claimed}, 192.0.2.7"})

    with override_settings(PROXY_COUNT=1):
        assert client_address(request) == "192.0.2.7"


@many
@given(damaged("hunter2-<a>&b", 'pa"ss\\word\né'), st.sampled_from([str, repr, json.dumps]))
def test_a_secret_is_masked_however_it_is_quoted(middle, quote):
    secret = f"START{middle}END"
    assume(len(secret) < 1000)
    container = {"env": [{"name": "HF_TOKEN", "value": secret}]}

    assert blanked_out(f"Invalid: {quote(secret)}.", container).strip(".'\"").endswith(MASK)
    assert blanked_out(f"Invalid: {secret[:-2]}… and", container) == f"Invalid: {MASK} and"
