import re
from collections.abc import Iterable
from typing import Annotated, Literal

from msgspec.structs import replace
from pydantic import Field

from cluster.resources import JsonObject, Resource
from jobs.kinds import arena, options, values
from jobs.kinds.base import SUSPEND, UNBOUNDED, FormKind, Manifest, PodSet, Site, compact
from jobs.kinds.conditions import report_of
from jobs.kinds.equipment import BLINDFOLD, Equipment
from jobs.kinds.pods import GPU, environment
from jobs.kinds.spec import PRIVILEGES, JobSpec, Options, option
from jobs.status import Report, Status

V1BETA2, V1BETA1 = (
    Resource("sparkoperator.k8s.io", version, "sparkapplications", "SparkApplication")
    for version in ("v1beta2", "v1beta1")
)
SPARK = "Spark"

STATUS_BY_STATE = {
    **dict.fromkeys(("RUNNING", "SUCCEEDING", "FAILING", "SUSPENDING"), Status.RUNNING),
    **dict.fromkeys(("PENDING_RERUN", "INVALIDATING", "SUBMISSION_FAILED"), Status.RESTARTING),
    "SUSPENDED": Status.SUSPENDED,
    "COMPLETED": Status.SUCCEEDED,
    "FAILED": Status.FAILED,
}

# The settings under `spark.kubernetes.` that cannot widen what a pod may do
HARMLESS_SETTING = re.compile(
    r"allocation\..*|memoryOverheadFactor|node\.selector\..*|pyspark\.pythonVersion"
    r"|container\.image(\.pullPolicy)?|file\.upload\.path|submission\..*"
    r"|(driver|executor)\.((request|limit)\.cores|deleteOnTermination|container\.image"
    r"|node\.selector\..*|volumes\.(emptyDir|persistentVolumeClaim)\..*)"
)


class SparkRole(Options):
    cores: Annotated[values.Count, Field(ge=1), option("CPU cores")] = 1
    memory: Annotated[values.JvmMemory, option("Memory", about="The JVM's heap.")] = "1g"
    gpu_count: Annotated[options.GpuCount, option("GPUs")] = 0


class SparkSpec(JobSpec):
    """A Spark application, whose driver pod creates the executors."""

    type: Literal["sparkjob"]
    image: options.Image
    jar: Annotated[
        values.Word,
        option("Application file", example="local:///opt/app/main.py", wide=True),
    ]
    main_class: Annotated[values.Word | None, option("Main class", about="For a jar.")] = None
    workers: Annotated[options.Workers, Field(title="Executors")] = 1
    spark_version: Annotated[values.Word, option("Spark version", SPARK)] = "4.0.0"
    arguments: Annotated[list[values.Text], option("Arguments", SPARK, "One per line.")] = []
    spark_conf: Annotated[dict[values.Word, values.Text], option("Settings", SPARK)] = {}
    driver: Annotated[SparkRole, option("Driver")] = SparkRole()
    executor: Annotated[SparkRole, option("Executors")] = SparkRole()
    envs: options.Envs = {}
    secret_envs: options.SecretEnvs = {}
    image_pull_policy: options.PullPolicy = None
    image_pull_secrets: options.PullSecrets = []
    node_selectors: options.NodeSelectors = {}
    retry: options.Retry = 0
    ttl_seconds_after_finished: options.TimeToLive = None
    service_account_name: Annotated[
        values.ObjectName,
        option(
            "Service account",
            PRIVILEGES,
            "The driver's, which must be able to create pods.",
            suggest="service-accounts",
        ),
    ] = "spark"


class Spark(FormKind[SparkSpec]):
    type = "sparkjob"
    title = "Spark"
    summary = "A Scala, Java, Python or R application in cluster mode."
    operator = "Kubeflow's Spark operator"
    spec_type = SparkSpec
    resources = [V1BETA2, V1BETA1]
    optional_fields = [SUSPEND]
    suspend_field = SUSPEND
    versions_with_no_suspend = [V1BETA1.version]
    why_fixed = "Changing the number of executors would start the application again."
    roles = ["driver", "executor"]
    role_labels = ["spark-role"]
    index_labels = ["spark-exec-id"]
    arena_listing = arena.Listing(V1BETA2, type, "SparkJob")
    arena_line = arena.CommandLine(
        "submit sparkjob|spark",
        flags={
            "replicas": "workers",
            "driver-cpu-request": "driver.cores",
            "driver-memory-request": "driver.memory",
            "driver-service-account": "serviceAccountName",
            "executor-cpu-request": "executor.cores",
            "executor-memory-request": "executor.memory",
        },
        defaults={
            "image": "spark:3.5.0",
            "sparkVersion": "3.5.0",
            "jar": "local:///opt/spark/examples/jars/spark-examples_2.12-3.5.0.jar",
            "mainClass": "org.apache.spark.examples.SparkPi",
            "driver.memory": "500m",
            "executor.memory": "500m",
        },
    )

    def build(self, spec: SparkSpec, site: Site) -> list[Manifest]:
        version = site.version_of(self.resources)
        if version == V1BETA1:
            why = "This cluster serves SparkApplication v1beta1, which lacks this."
            spec.forbid("secret_envs", "ttl_seconds_after_finished", why=why)
        language = {"py": "Python", "r": "R"}.get(spec.jar.rpartition(".")[2].lower(), "Scala")
        retries = {
            "type": "OnFailure",
            "onFailureRetries": spec.retry,
            "onFailureRetryInterval": 10,
        }
        fields = {
            "type": language,
            "mode": "cluster",
            "sparkVersion": spec.spark_version,
            "image": spec.image,
            "imagePullPolicy": spec.image_pull_policy,
            "imagePullSecrets": spec.image_pull_secrets,
            "mainApplicationFile": spec.jar,
            "mainClass": spec.main_class,
            "arguments": spec.arguments,
            "sparkConf": spec.spark_conf,
            "nodeSelector": spec.node_selectors,
            "restartPolicy": retries if spec.retry else {"type": "Never"},
            "timeToLiveSeconds": spec.ttl_seconds_after_finished,
            "driver": {
                **_pods(spec, site, version, spec.driver),
                "serviceAccount": spec.service_account_name,
            },
            "executor": {**_pods(spec, site, version, spec.executor), "instances": spec.workers},
        }
        return [site.object(version, spec, fields)]

    def pod_sets(self, body: JsonObject) -> list[PodSet]:
        spec = body["spec"]
        executors, most = spec["executor"].get("instances", 1), _most_executors(spec)
        return [
            PodSet("driver", 1, _as_template(spec, spec["driver"])),
            PodSet("executor", executors, _as_template(spec, spec["executor"]), most=most),
        ]

    def pod_metadata(self, body: JsonObject, site: Site) -> list[JsonObject]:
        return [body["spec"]["driver"], body["spec"]["executor"]]

    def equip(self, body: JsonObject, equipment: Equipment) -> bool:
        wanting = [
            body["spec"][each.role]
            for each in self.pod_sets(body)
            if equipment.is_for(each.template["spec"]["containers"][0]["resources"])
        ]
        for role in wanting:
            if body["apiVersion"] == V1BETA2.api_version:
                equipment.set_variables(role)
            else:
                variables = {each["name"]: each["value"] for each in equipment.env}
                role["envVars"] = variables | role.get("envVars", {})
            equipment.mount(role, body["spec"])
        return bool(wanting)

    def hide_cards(self, body: JsonObject) -> None:
        # A setting or a template that shapes pods freely may be what asks for their GPUs.
        if not any("unjudgeable" in each for each in self.implied(body)):
            self.equip(body, BLINDFOLD)

    def implied(self, body: JsonObject) -> Iterable[JsonObject]:
        spec = body["spec"]
        for name, value in spec.get("sparkConf", {}).items():
            if variable := re.fullmatch(r"spark\.executorEnv\.(.+)", name.strip()):
                yield {"name": variable[1], "value": value}
            setting = name.strip().removeprefix("spark.kubernetes.")
            is_about_pods = setting != name.strip() or re.search(r"master|\.resource\.", name, re.I)
            if is_about_pods and not HARMLESS_SETTING.fullmatch(setting):
                yield {"unjudgeable": f"the Spark setting {name}"}
        for role in (spec["driver"], spec["executor"]):
            if role.get("template"):
                yield {"unjudgeable": "a pod template for Spark"}
            for secret in [*role.get("secrets", []), *role.get("envSecretKeyRefs", {}).values()]:
                yield {"secretName": secret.get("name")}
        if spec.get("mode", "cluster") != "cluster":
            yield {"unjudgeable": "client mode, which runs the driver inside the operator"}

    def progress(self, body: JsonObject) -> Report:
        status = body.get("status") or {}
        state = status.get("applicationState", {})
        meaning = STATUS_BY_STATE.get(state.get("state"), Status.PENDING)
        started, finished = status.get("lastSubmissionAttemptTime"), status.get("terminationTime")
        return replace(
            report_of(meaning, state.get("errorMessage"), started, finished), fewest_pods=1
        )


def _pods(spec: SparkSpec, site: Site, version: Resource, role: SparkRole) -> JsonObject:
    variables = (
        {"env": environment(spec.envs, spec.secret_envs)}
        if version == V1BETA2
        else {"envVars": spec.envs}
    )
    gpu = {"name": GPU, "quantity": role.gpu_count} if role.gpu_count else None
    return compact(
        {"cores": role.cores, "memory": role.memory, "gpu": gpu, **variables, **site.marks(spec)}
    )


def _most_executors(spec: JsonObject) -> int:
    """Spark's own settings can ask for more than the object's fields do."""
    settings = {name.strip(): str(text).strip() for name, text in spec.get("sparkConf", {}).items()}
    dynamic = spec.get("dynamicAllocation", {})
    stated = [dynamic.get("maxExecutors"), settings.get("spark.dynamicAllocation.maxExecutors")]
    counts = [settings.get("spark.executor.instances", 0)]
    if (
        dynamic.get("enabled")
        or settings.get("spark.dynamicAllocation.enabled", "").lower() == "true"
    ):
        counts += [*filter(None, stated)] or [UNBOUNDED]
    return max(int(count) if str(count).isdecimal() else UNBOUNDED for count in counts)


def _as_template(spec: JsonObject, role: JsonObject) -> JsonObject:
    """What Spark will request: the heap, and an overhead that is larger for Python and R."""
    heap = values.jvm_mebibytes(role.get("memory", "1g"))
    factor = float(
        spec.get("memoryOverheadFactor", 0.4 if spec.get("type") in ("Python", "R") else 0.1)
    )
    overhead = role.get("memoryOverhead")
    memory = heap + (values.jvm_mebibytes(overhead) if overhead else max(int(heap * factor), 384))
    requests = {"cpu": role.get("coreRequest", role.get("cores", 1)), "memory": f"{memory}Mi"}
    if gpu := role.get("gpu"):
        requests[gpu["name"]] = gpu["quantity"]
    pod = {
        "containers": [{"resources": {"requests": requests}}, *role.get("sidecars", [])],
        "initContainers": role.get("initContainers", []),
        "nodeSelector": {**spec.get("nodeSelector", {}), **role.get("nodeSelector", {})},
        "priorityClassName": role.get("priorityClassName", ""),
    }
    return {"spec": pod}
