"""Model servers whose command line we write: TensorFlow Serving, Triton and TensorRT."""

import re
import shlex
from typing import Annotated, Any, Generic, Literal, TypeVar

from cluster.resources import JsonObject
from jobs.kinds import inference, values
from jobs.kinds.base import Manifest, Site, compact, literal
from jobs.kinds.inference import MODEL
from jobs.kinds.options import Image
from jobs.kinds.serving import base, options
from jobs.kinds.serving.base import Knobs
from jobs.kinds.serving.deployments import (
    GRPC,
    HTTP,
    METRICS,
    DeploymentKind,
    ReplicatedSpec,
    ports_of,
    when_listening,
)
from jobs.kinds.serving.knobs import Flag, Knob, Switch, Together
from jobs.kinds.serving.options import NETWORK
from jobs.kinds.spec import MAIN, option
from jobs.kinds.tensorboard import DEPLOYMENTS

HttpPort = Annotated[values.Port, option("HTTP port", NETWORK)]
GrpcPort = Annotated[values.Port, option("gRPC port", NETWORK)]
Path = values.Word | None
UNLESS_COMMAND = "This is required, unless you give a command."

POLICY_FILE = "/tmp/models.config"
# Only a config file can hold a version policy. This one follows the two variables.
WRITE_POLICY = (
    """printf 'model_config_list {config {name: "%s" base_path: "%s" """
    """model_platform: "tensorflow" model_version_policy {POLICY}}}' """
    f'"$MODEL_NAME" "$MODEL_PATH" > {POLICY_FILE}\n'
)
GPU_FRACTION = (
    ' --per_process_gpu_memory_fraction="$(awk '
    '"BEGIN {print $ALIYUN_COM_GPU_MEM_CONTAINER / $ALIYUN_COM_GPU_MEM_DEV}")"'
)

TRITON_IMAGE = "nvcr.io/nvidia/tritonserver:24.01-{}py3"
TRITON_BUILDS = {None: "", "vllm": "vllm-python-", "trt-llm": "trtllm-python-"}


def _line(program: str, flags: JsonObject) -> str:
    words = (f"--{name}={shlex.quote(str(value))}" for name, value in compact(flags).items())
    return " ".join(["exec", program, *words])


def _running(kind: DeploymentKind[Any], spec: ReplicatedSpec, line: str) -> JsonObject:
    """Arena's updates look for the line in `args`."""
    if spec.command:
        why = "This goes into the usual command line. Put it in your own."
        spec.forbid(*kind.in_usual_command, why=why)
        return {}
    return {"command": [spec.shell, "-c"], "args": [literal(line)]}


class TensorFlowServingSpec(ReplicatedSpec):
    """It needs a model's name and path, or a config file."""

    type: Literal["tf-serving"]
    image: Image = "tensorflow/serving:latest"
    command: options.OwnCommand = ""
    model_name: Annotated[inference.ModelName, option("Model name", MAIN)] = None
    model_path: Annotated[Path, option("Model path", example="/models/resnet")] = None
    version_policy: Annotated[
        Annotated[
            values.LowerWord,
            values.matching(
                r"all|latest(:\d{1,9})?|specific:\d{1,18}(,\d{1,18})*",
                "is not all, latest, latest:2 or specific:1,3.",
            ),
        ]
        | None,
        option("Model versions to load", MODEL, example="latest"),
    ] = None
    model_config_file: Annotated[Path, option("Model config file", MODEL)] = None
    monitoring_config_file: Annotated[Path, option("Monitoring config file", MODEL)] = None
    rest_api_port: HttpPort = 8501
    port: GrpcPort = 8500


class TensorFlowServing(DeploymentKind[TensorFlowServingSpec]):
    type = "tf-serving"
    title = "TensorFlow Serving"
    summary = "Serves a SavedModel over HTTP and gRPC."
    spec_type = TensorFlowServingSpec
    chart = "tensorflow-serving"
    request_path = "/v1/models/{model}"
    in_usual_command = ("version_policy", "model_config_file", "monitoring_config_file")
    arena_listing = base.listing(DEPLOYMENTS, type, chart)
    arena_line = base.serve("tensorflow|tf", {"restful-port": "restApiPort"})

    def build(self, spec: TensorFlowServingSpec, site: Site) -> list[Manifest]:
        if spec.model_config_file:
            spec.forbid("version_policy", why="The config file says which versions to load.")
        elif not spec.command:
            for field in ("model_name", "model_path"):
                if not getattr(spec, field):
                    spec.refuse(field, "This is required, unless you give a config file.")
        container = {"name": "serving", **_running(self, spec, self._command(spec))}
        ports = ports_of(spec, {HTTP: "rest_api_port", GRPC: "port"})
        variables = spec.model_variables(MODEL_PATH=spec.model_path)
        return self.deployed(spec, site, container | when_listening(spec.port), ports, variables)

    @staticmethod
    def _command(spec: TensorFlowServingSpec) -> str:
        flags = {
            "port": spec.port,
            "rest_api_port": spec.rest_api_port,
            "model_name": spec.model_name,
            "model_base_path": spec.model_path,
            "model_config_file": POLICY_FILE if spec.version_policy else spec.model_config_file,
            "monitoring_config_file": spec.monitoring_config_file,
        }
        line = _line("/usr/bin/tensorflow_model_server", flags)
        if spec.version_policy:
            rule = spec.version_policy.partition(":")[0]
            field = "versions" if rule == "specific" else "num_versions"
            terms = " ".join(f"{field}: {n}" for n in re.findall(r"\d+", spec.version_policy))
            line = WRITE_POLICY.replace("POLICY", f"{rule} {{{terms}}}") + line
        return line + (GPU_FRACTION if spec.gpu_memory else "")

    def model_knobs(self, container: JsonObject, shared: Knobs) -> Knobs:
        name = Flag(container, "model_name")
        names: list[Knob] = [name] if name.get() else []
        return {
            "modelName": Together([*names, shared["modelName"]]),
            "modelPath": base.model_path_knob([container], Flag(container, "model_base_path")),
            "modelConfigFile": Flag(container, "model_config_file"),
            "monitoringConfigFile": Flag(container, "monitoring_config_file"),
        }

    def as_options(self, settings: JsonObject) -> JsonObject:
        replaced = {"versionPolicy": None} if "modelConfigFile" in settings else {}
        return super().as_options(settings) | replaced


class NvidiaServerSpec(ReplicatedSpec):
    command: options.OwnCommand = ""
    http_port: HttpPort = 8000
    grpc_port: GrpcPort = 8001
    metrics_port: Annotated[values.Port, option("Metrics port", NETWORK)] = 8002
    allow_metrics: Annotated[bool, option("Serve metrics", NETWORK)] = False

    def server_flags(self) -> JsonObject:
        return {
            "http-port": self.http_port,
            "grpc-port": self.grpc_port,
            "metrics-port": self.metrics_port,
            "allow-metrics": str(self.allow_metrics).lower(),
        }


N = TypeVar("N", bound=NvidiaServerSpec)


class NvidiaServer(DeploymentKind[N], Generic[N]):
    def served(self, spec: N, site: Site, container: JsonObject) -> list[Manifest]:
        ports = ports_of(spec, {HTTP: "http_port", GRPC: "grpc_port", METRICS: "metrics_port"})
        ready = {"readinessProbe": {"httpGet": {"path": self.request_path, "port": spec.http_port}}}
        return self.deployed(spec, site, container | ready, ports, spec.model_variables())


class TritonSpec(NvidiaServerSpec):
    """It needs a model repository."""

    type: Literal["triton-serving"]
    image: Annotated[Image, option("Image", example="Triton's own", wide=True)] = ""
    model_repository: Annotated[Path, option("Model repository", example="/models")] = None
    backend: Annotated[
        Literal["vllm", "trt-llm"] | None, option("Backend", MODEL, "It chooses the image.")
    ] = None
    load_models: Annotated[
        list[values.Word], option("Models to load", MODEL, "By default all of them.")
    ] = []
    extend_command: Annotated[Path, option("More flags", MODEL, wide=True)] = None


class Triton(NvidiaServer[TritonSpec]):
    type = "triton-serving"
    title = "Triton"
    summary = "NVIDIA's server for the models of a repository."
    spec_type = TritonSpec
    chart = "tritoninferenceserver"
    request_path = "/v2/health/ready"
    in_usual_command = ("model_repository", "load_models", "extend_command", "allow_metrics")
    arena_listing = base.listing(DEPLOYMENTS, type, chart)
    arena_line = base.serve("triton", {"load-model": "loadModels"})

    def build(self, spec: TritonSpec, site: Site) -> list[Manifest]:
        if not (spec.model_repository or spec.command):
            spec.refuse("model_repository", UNLESS_COMMAND)
        if spec.backend and not spec.has_accelerator:
            spec.refuse("gpu_count", f"The {spec.backend} backend needs a GPU.")
        if spec.image:
            spec.forbid("backend", why="A backend chooses the image. Give one or the other.")
        flags = spec.server_flags() | {"model-repository": spec.model_repository}
        # Triton refuses a choice of models in any other mode.
        flags["model-control-mode"] = "explicit" if spec.load_models else None
        loads = (f"--load-model={shlex.quote(name)}" for name in spec.load_models)
        line = " ".join(filter(None, [_line("tritonserver", flags), *loads, spec.extend_command]))
        container = {
            "name": "tritonserver",
            "image": spec.image or TRITON_IMAGE.format(TRITON_BUILDS[spec.backend]),
            **_running(self, spec, line),
        }
        return self.served(spec, site, container)

    def model_knobs(self, container: JsonObject, shared: Knobs) -> Knobs:
        return {
            "modelRepository": Flag(container, "model-repository"),
            "allowMetrics": Switch(container, "allow-metrics"),
        }

    def as_options(self, settings: JsonObject) -> JsonObject:
        return super().as_options(settings) | ({"backend": None} if "image" in settings else {})


class TensorRtSpec(NvidiaServerSpec):
    """Triton's forerunner. It needs a model store and a GPU."""

    type: Literal["trt-serving"]
    image: Image = "nvcr.io/nvidia/tensorrtserver:18.12-py3"
    gpu_count: options.Gpus = 1
    model_store: Annotated[Path, option("Model store", example="/models")] = None


class TensorRt(NvidiaServer[TensorRtSpec]):
    type = "trt-serving"
    title = "TensorRT server"
    summary = "The TensorRT Inference Server, which Triton has replaced."
    spec_type = TensorRtSpec
    chart = "tensorrt-serving"
    request_path = "/api/health/ready"
    in_usual_command = ("model_store", "allow_metrics")
    arena_listing = base.listing(DEPLOYMENTS, type, chart)
    arena_line = base.serve("tensorrt|trt", {"metric-port": "metricsPort"})

    def build(self, spec: TensorRtSpec, site: Site) -> list[Manifest]:
        if not (spec.model_store or spec.command):
            spec.refuse("model_store", UNLESS_COMMAND)
        if not spec.has_accelerator:
            spec.refuse("gpu_count", "This server needs a GPU.")
        flags = spec.server_flags() | {"model-store": spec.model_store}
        line = _line("/opt/tensorrtserver/bin/trtserver", flags)
        container = {"name": "serving", **_running(self, spec, line)}
        return self.served(spec, site, container)

    def model_knobs(self, container: JsonObject, shared: Knobs) -> Knobs:
        return {
            "modelStore": Flag(container, "model-store"),
            "allowMetrics": Switch(container, "allow-metrics"),
        }
