"""What every kind that has a form must do, on every release of its CRD."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import get_origin

import pydantic
import pytest
from bs4 import BeautifulSoup
from django.http import QueryDict
from django.template import engines

from cluster.discovery import accepts
from cluster.errors import NotFound
from cluster.gateway import Kubernetes
from core.errors import Clash, Refusal
from jobs import kinds
from jobs.forms.fields import Declared
from jobs.forms.options_form import OptionsForm, leaves
from jobs.kinds import WITH_FORMS, gang, parse_spec, pytorch_v1alpha1
from jobs.kinds.base import Family, Site, merged
from launcher.supervisor import Supervisor
from sandbox.control_plane import ApiServer
from tests.support.crds import CRDS, upstream_crd
from tests.support.waiting import eventually

RELEASES = {
    "pytorchjob": [
        "crds/training-operator",
        "crds-alternate/arena",
        "crds-alternate/pytorch-operator",
    ],
    "tfjob": ["crds/training-operator", "crds-alternate/arena"],
    "paddlejob": ["crds/training-operator"],
    "elasticjob": ["crds/dlrover", "crds-alternate/dlrover"],
    "mpijob": ["crds/mpi-operator", "crds-alternate/training-operator", "crds-alternate/arena"],
    "horovodjob": ["crds/mpi-operator"],
    "etjob": ["crds/et-operator"],
    "deepspeedjob": ["crds/et-operator"],
    "rayjob": ["crds/kuberay"],
    "sparkjob": ["crds/spark-operator", "crds-alternate/spark-operator"],
    "volcanojob": ["crds/volcano"],
    "trainjob": ["crds/trainer"],
    "job": [],
    **{name: [] for name in ("custom-serving", "tf-serving", "triton-serving", "trt-serving")},
    "distributed-serving": ["crds/lws"],
    "kserve": ["crds/kserve"],
    "kf-serving": ["crds/kfserving"],
    "seldon-serving": ["crds/seldon-core"],
    **{name: [] for name in kinds.types_in(Family.MODEL)},
}
NEVER_SUSPENDED = {"elasticjob", "etjob", "deepspeedjob", "kf-serving"}
RELEASES_WITH_NO_SUSPEND = {
    f"crds-alternate/{name}" for name in ("arena", "pytorch-operator", "spark-operator")
}
BARE = Site({"gpudeck.io/job-id": "1"}, {"jobs.batch": "v1"})
REQUIRED = {
    "name": "a",
    "namespace": "default",
    "image": "b",
    "command": "c",
    "jar": "d",
    "runtime": "e",
}
CANDIDATES = [3, 1, 4, 5, "3Gi", "4Gi", "5Gi", "/x", "high", "example.com/x", "x", "s3://x", "all"]


MODEL_FILES = {"modelConfigFile": "/c"}
# What a kind needs, or has in place of two workers. None leaves a required field out.
INSTEAD = {
    "custom-serving": {"replicas": 2, "restApiPort": 80},
    "tf-serving": {"replicas": 2, "command": None, "modelName": "m", "modelPath": "/m"},
    "triton-serving": {"replicas": 2, "command": None, "image": None, "modelRepository": "/m"},
    "trt-serving": {"replicas": 2, "command": None, "modelStore": "/m"},
    "distributed-serving": {"workers": 1, "restApiPort": 80},
    "kserve": {"minReplicas": 2, "runtime": None},
    "kf-serving": {"minReplicas": 2},
    "seldon-serving": {"replicas": 2, "modelUri": "s3://m"},
    "profile": {"command": None, **MODEL_FILES, "reportPath": "/r"},
    "optimize": {"command": None, **MODEL_FILES, "exportPath": "/e"},
    "benchmark": {"command": None, **MODEL_FILES, "reportPath": "/r"},
    "evaluate": {"command": None, "modelPath": "/m", "modelPlatform": "p", "datasetPath": "/d"},
    "evaluatejob": {},
}


def least_spec(kind):
    given = {k: v for k, v in REQUIRED.items() if k in kind.spec_type.model_fields}
    given |= INSTEAD.get(kind.type, {"workers": 2})
    return {"type": kind.type, **{k: v for k, v in given.items() if v is not None}}


def samples(declared, name=""):
    """Values of which at least one suits the type."""
    if declared.choices:
        return list(declared.choices)
    if declared.type is bool:
        return [True, False]
    if declared.is_model:
        fields = declared.type.model_fields.values()
        return [{info.alias: _valid_sample(info) for info in fields}]
    if get_origin(declared.type) is dict:
        keys = ["X", f"/{name}", "example.com/x"]
        return [{key: value} for key in keys for value in [f"/{name}", *CANDIDATES]]
    if get_origin(declared.type) is list:
        return [[value] for value in samples(declared.item)]
    return CANDIDATES


def _valid_sample(info):
    adapter = pydantic.TypeAdapter(info.rebuild_annotation())
    for value in samples(Declared.of_field(info)):
        with suppress(pydantic.ValidationError):
            return adapter.validate_python(value)
    raise AssertionError(f"no sample suits {info.title}")


def with_value(data, path, value):
    group, _, rest = path.partition(".")
    return {**data, group: with_value(data.get(group, {}), rest, value) if rest else value}


@dataclass
class Outcome:
    fullest: dict  # a spec with as many options changed as go together
    dropped: list  # options that were accepted and changed nothing


def try_every_option(kind, site):
    data = least_spec(kind)
    untried = [leaf for leaf in leaves(kind.spec_type) if leaf.name not in data]
    for _ in range(3):  # some options need another one first
        refused = set()
        for leaf in list(untried):
            try:
                if changed := changing(data, leaf, site):
                    data = changed
                    untried.remove(leaf)
            except Refusal:
                refused.add(leaf.name)
    explained = {*refused, *kinds.notes(kind, site)}
    return Outcome(data, [leaf.name for leaf in untried if leaf.name not in explained])


@cache
def on_a_bare_cluster(name):
    return try_every_option(WITH_FORMS[name], BARE)


def changing(data, leaf, site):
    """The spec with a value for this option that changes its manifests, if there is one."""
    before, refusal = kinds.build(parse_spec(data), site), None
    partner = {"syncSource": "y"} if leaf.name == "syncMode" else {}
    for value in samples(Declared.of_field(leaf.info), leaf.name):
        changed = with_value(data, leaf.name, value) | partner
        try:
            if kinds.build(parse_spec(changed), site) != before:
                return changed
        except pydantic.ValidationError:
            continue
        except Refusal as error:
            refusal = error
    if refusal:
        raise refusal
    return None


@cache
def load_crd(folder, resource):
    return upstream_crd(folder, resource)


def site_with(kind, crd):
    [version] = [each for each in crd["spec"]["versions"] if each["storage"]]
    name, schema = crd["metadata"]["name"], version["schema"]["openAPIV3Schema"]
    lacking = [path for path in kind.optional_fields if not accepts(schema, path)]
    served = {**BARE.served, name: version["name"], gang.VOLCANO_GROUPS.name: "v1beta1"}
    return Site(BARE.labels, served, {name: lacking})


@pytest.fixture(scope="module")
def api_server(tmp_path_factory):
    with Supervisor() as supervisor:
        api = ApiServer(supervisor, tmp_path_factory.mktemp("contract"))
        api.start()
        yield Kubernetes.from_kubeconfig(str(api.kubeconfig))


@pytest.fixture(scope="module")
def pod_groups(api_server, shared):
    install(api_server, load_crd(shared / "crds/volcano", gang.VOLCANO_GROUPS))


def install(kube, crd):
    """Replaces any other release of it."""
    name = crd["metadata"]["name"]

    def is_gone():
        try:
            kube.delete(CRDS, "", name, uid=kube.get(CRDS, "", name)["metadata"]["uid"])
        except NotFound:
            return True

    eventually(is_gone, 120)  # some CRDs are megabytes long
    kube.create(CRDS, crd)


def assert_accepted(kube, manifests):
    def rehearse(resource, body):
        query = {"dryRun": "All", "fieldValidation": "Strict"}
        try:
            return kube.json("POST", resource.path("default"), query=query, body=body)
        except NotFound:  # its CRD is not served yet
            return None

    for manifest in manifests:
        eventually(lambda: rehearse(*manifest))  # noqa: B023


def test_each_kind_is_listed_here():
    assert RELEASES.keys() == WITH_FORMS.keys()


@pytest.mark.parametrize("name", WITH_FORMS)
def test_on_a_bare_cluster_each_option_acts_or_is_refused(name, api_server):
    outcome = on_a_bare_cluster(name)

    assert outcome.dropped == []
    manifests = kinds.build(parse_spec(outcome.fullest), BARE)
    assert_accepted(
        api_server, [each for each in manifests if each.resource.group in ("", "batch", "apps")]
    )


@pytest.mark.parametrize(
    ("name", "folder"), [(n, f) for n, folders in RELEASES.items() for f in folders]
)
def test_each_release_takes_our_manifests_and_each_option_acts_or_is_refused(
    name, folder, shared, api_server, pod_groups
):
    kind = WITH_FORMS[name]
    crd = load_crd(shared / folder, kind.resources[0])
    site = site_with(kind, crd)
    install(api_server, crd)

    outcome = try_every_option(kind, site)

    assert outcome.dropped == []
    for data in (least_spec(kind), outcome.fullest):
        manifests = kinds.build(parse_spec(data), site)
        assert site.serves(manifests[0].resource)
        assert manifests[0].resource in kind.resources
        assert_accepted(api_server, manifests)
    resource, body = kinds.build(parse_spec(least_spec(kind)), site)[0]
    body["metadata"]["uid"] = "1"
    if name in NEVER_SUSPENDED or folder in RELEASES_WITH_NO_SUSPEND:
        with pytest.raises(Clash):
            kind.suspension(body, site, suspended=True)
    elif isinstance(patch := kind.suspension(body, site, suspended=True), dict):
        assert_accepted(api_server, [(resource, merged(body, patch))])


@pytest.mark.parametrize("name", WITH_FORMS)
def test_a_spec_survives_the_form(name):
    kind = WITH_FORMS[name]
    spec = parse_spec(on_a_bare_cluster(name).fullest)
    form = OptionsForm(kind.spec_type, initial=spec.chosen())
    source = "{% import 'jobs/forms/parts.html' as parts %}{{ parts.grid(form, form) }}"

    html = engines["jinja2"].from_string(source).render({"form": form})
    sent = OptionsForm(kind.spec_type, as_a_browser_sends(html), type=name)

    assert sent.errors == {}
    assert sent.options == spec


def as_a_browser_sends(html):
    data = QueryDict(mutable=True)
    for control in BeautifulSoup(html, "html.parser").select("[name]"):
        if control.name == "select":
            option = control.select_one("[selected]") or control.option
            data.appendlist(control["name"], option.get("value", option.text))
        elif control.name == "textarea":
            data.appendlist(control["name"], control.text.removeprefix("\n").replace("\n", "\r\n"))
        elif control.get("type") != "checkbox" or control.has_attr("checked"):
            data.appendlist(
                control["name"], control.get("value", "on" if control.has_attr("checked") else "")
            )
    return data


@pytest.mark.parametrize("name", WITH_FORMS)
def test_a_manifest_reports_the_gpus_that_its_spec_asked_for(name):
    kind = WITH_FORMS[name]
    gpus = (
        {"gpuCount": 4}
        if "gpu_count" in kind.spec_type.model_fields
        else {"executor": {"gpuCount": 4}}
    )

    resource, body = kinds.build(parse_spec(least_spec(kind) | gpus), BARE)[0]

    pods = 1 if kind.family == Family.MODEL else 2
    assert kinds.BY_RESOURCE[resource.name].report(body).requested_gpus == 4 * pods


def test_v1alpha1_has_no_schema_so_its_field_names_are_checked_against_its_types(shared):
    declared = set(
        re.findall(r'json:"(\w+)', (shared / "api-types/pytorchjob-v1alpha1.txt").read_text())
    )
    site = Site(BARE.labels, {pytorch_v1alpha1.RESOURCE.name: "v1alpha1"})
    spec = parse_spec(least_spec(WITH_FORMS["pytorchjob"]) | {"schedulerName": "x"})

    ours = kinds.build(spec, site)[0].body["spec"]

    termination = ours["terminationPolicy"]
    assert {*ours, *ours["replicaSpecs"][0], *termination, *termination["master"]} <= declared
