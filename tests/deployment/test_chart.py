"""What each variant of the chart is allowed, as the API server sees it."""

import subprocess

import pytest
import yaml

from cluster.resources import NAMESPACES, Resource
from launcher import programs
from tests.deployment.installation import CHART
from tests.support.waiting import eventually

pytestmark = pytest.mark.tier("deployment")

REVIEWS = Resource("authorization.k8s.io", "v1", "subjectaccessreviews", "SubjectAccessReview")
INGRESSES = Resource("networking.k8s.io", "v1", "ingresses", "Ingress")
ROLE_BINDINGS = Resource("rbac.authorization.k8s.io", "v1", "rolebindings", "RoleBinding")

# By the namespace that each is installed in
VARIANTS = ("gpudeck", "read-only", "namespaces")


@pytest.fixture(scope="module")
def shells(stack, kube):
    """A container of each variant, which reaches nothing beyond this machine."""
    for name in ("speech", "vision"):
        kube.create(NAMESPACES, NAMESPACES.manifest({"name": name}))
    stack.install("read-only", "read-only", prometheus={"url": stack.sandbox.prometheus.url})
    stack.install("namespaces", "namespaces", sso={"issuer": ""}, logArchive={"bucket": ""})
    others = {name: stack.containers(name, "web", 2)[0] for name in VARIANTS[1:]}
    return {"gpudeck": stack.webs[0], **others}


def allowed(kube, verb, resource, namespace=""):
    """The variants that may."""
    name, _, subresource = resource.partition("/")
    plural, _, group = name.partition(".")
    attributes = {"verb": verb, "resource": plural, "group": group, "subresource": subresource}

    def may(variant):
        user = f"system:serviceaccount:{variant}:gpudeck"
        spec = {"user": user, "resourceAttributes": {**attributes, "namespace": namespace}}
        return kube.create(REVIEWS, REVIEWS.manifest({}, spec=spec))["status"]["allowed"]

    return set(filter(may, VARIANTS))


def render(*arguments):
    command = [programs.find("helm"), "template", CHART, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("namespace", ["", "vision", "gpudeck", "kube-system"])
@pytest.mark.parametrize("verb", ["get", "list", "watch", "patch", "update", "deletecollection"])
def test_no_variant_may_do_what_would_show_it_a_secret(shells, kube, verb, namespace):
    assert allowed(kube, verb, "secrets", namespace) == set()


@pytest.mark.parametrize(
    ("asking", "variants"),
    [
        ("list pods", VARIANTS),
        ("get pods/log default", VARIANTS),
        ("create jobs.batch vision", ["gpudeck", "namespaces"]),
        ("create jobs.batch default", ["gpudeck"]),
        ("create pods/eviction vision", ["gpudeck"]),
        ("patch nodes", ["gpudeck"]),
        ("create pods/portforward vision", ["namespaces"]),  # only it has TensorBoard
        ("create pods/portforward default", []),
        ("get services/proxy default", ["namespaces"]),  # only it has no Prometheus URL
        ("create pods/exec vision", []),
        ("list configmaps", []),
        ("delete namespaces", []),
        ("create rolebindings.rbac.authorization.k8s.io vision", []),
    ],
)
def test_each_variant_may_do_only_its_share(shells, kube, asking, variants):
    assert allowed(kube, *asking.split()) == set(variants)


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_doctor_finds_no_gap(shells, variant):
    def healthy():
        result = shells[variant].exec("gpudeck", "doctor")
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    said = eventually(healthy, 60)

    assert "ok    Permissions: read in the whole cluster." in said
    assert ("run-jobs" in said) == (variant != "read-only")
    assert ("ok    GPU metrics: Readings of" in said) == (variant != "namespaces")


def test_the_doctor_names_each_gap_and_its_fix(shells, stack, kube):
    binding = kube.get(ROLE_BINDINGS, "speech", "namespaces:gpudeck:run-jobs")
    kube.json("DELETE", ROLE_BINDINGS.path("speech", binding["metadata"]["name"]))
    elsewhere = f"GPUDECK_PROMETHEUS_URL={stack.sandbox.prometheus.url}"  # it has no such cluster
    mistakes = [elsewhere, "GPUDECK_SECRET_KEY=short"]
    try:
        result = shells["namespaces"].exec("env", *mistakes, "gpudeck", "doctor")
    finally:
        del binding["metadata"]["resourceVersion"]
        kube.create(ROLE_BINDINGS, binding)

    assert result.returncode == 1
    assert "FAIL  Permissions: To run-jobs in speech, it may not create" in result.stdout
    assert "Grant the rules that `gpudeck permissions` lists under run-jobs." in result.stdout
    assert "ok    Permissions: run-jobs in vision." in result.stdout
    assert "FAIL  Sign-in: The secret key has under 32 characters." in result.stdout
    assert "Only series with {'cluster': 'east'} count." in result.stdout


def test_djangos_deployment_checks_pass_behind_https(shells):
    result = shells["namespaces"].exec("gpudeck", "check", "--deploy", "--fail-level=WARNING")

    assert result.returncode == 0, result.stderr


def test_the_ingress_has_tensorboards_hosts_too(shells, kube):
    spec = kube.get(INGRESSES, "namespaces", "gpudeck")["spec"]

    hosts = ["*.boards.example.net", "gpus.example.com"]
    assert [rule["host"] for rule in spec["rules"]] == hosts
    assert [host for each in spec["tls"] for host in each["hosts"]] == hosts


def test_values_arrive_as_the_settings_read_them():
    rendered = render("--values", CHART / "ci/namespaces-values.yaml").stdout
    objects = {each["kind"]: each for each in yaml.safe_load_all(rendered)}
    [container] = objects["Deployment"]["spec"]["template"]["spec"]["containers"]
    env = {each["name"]: each.get("value") or each["valueFrom"] for each in container["env"]}

    assert "PersistentVolumeClaim" not in objects
    assert env["GPUDECK_S3_BUCKET"] == "logs/gpudeck"
    assert env["GPUDECK_JOB_DAYS"] == "1000"
    assert env["GPUDECK_SSO_CLIENT_SECRET"]["secretKeyRef"]["name"] == "gpudeck"


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ("publicUrl=", "Set publicUrl"),
        ("publicUrl=gpus.example.com", "publicUrl"),
        ("image.repository=", "Set image.repository"),
        ("rbac.readonly=true", "readonly"),
        ("sso.issuer=https://id.example.com", "needs sso.clientId"),
        ("publicUrl=http://a,tensorboardDomain=b", "needs an https publicUrl"),
    ],
)
def test_a_mistake_in_the_values_is_named(mistake, words):
    result = render("--values", CHART / "ci/default-values.yaml", "--set", mistake)

    assert result.returncode == 1
    assert words in result.stderr
