"""Jobs that profile, optimize, benchmark or evaluate a model, each in one pod."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Annotated, ClassVar, Generic, Literal, TypeVar

from pydantic import Field

from cluster.resources import JsonObject
from jobs.kinds import arena, inference, options, values
from jobs.kinds.base import Family, FormKind, Manifest, PodSet, Site, compact
from jobs.kinds.batch import JOBS, PlainJob
from jobs.kinds.inference import MODEL, ModelUser
from jobs.kinds.options import FiniteSpec
from jobs.kinds.pods import Pod
from jobs.kinds.spec import option
from jobs.status import Report

TOOL = ("python", "easy_inference/main.py")
APP = "modeljob"

Path = values.Word | None
ReportPath = Annotated[Path, option("Report folder", example="/data/reports")]
DatasetPath = Annotated[Path, option("Dataset path", example="/data/validation")]
Amount = Annotated[values.Count, Field(ge=1)] | None


class ModelJobSpec(FiniteSpec, ModelUser):
    """One pod that works on a model."""

    gpu_count: Annotated[options.GpuCount, option("GPUs")] = 0
    gpu_core: inference.GpuCore = 0
    model_name: inference.ModelName = None
    model_path: inference.ModelPath = None
    model_source: None = None

    def variables(self) -> dict[str, str]:
        return self.model_variables(MODEL_PATH=self.model_path)


class AnalysisSpec(ModelJobSpec):
    command: Annotated[
        values.Text, option("Command", about="Leave it empty to run easy-inference.")
    ] = ""
    model_config_file: Annotated[
        Path, option("Model config file", MODEL, "JSON, in the container.")
    ] = None
    inputs: Annotated[Path, option("Input names", MODEL, "Its pod gets MODEL_INPUTS.")] = None
    outputs: Annotated[Path, option("Output names", MODEL, "Its pod gets MODEL_OUTPUTS.")] = None

    def variables(self) -> dict[str, str]:
        names = compact({"MODEL_INPUTS": self.inputs, "MODEL_OUTPUTS": self.outputs})
        return super().variables() | names


class ProfileSpec(AnalysisSpec):
    """Finds where a model spends its time."""

    type: Literal["profile"]
    report_path: ReportPath = None


class OptimizeSpec(AnalysisSpec):
    """Converts a model so that it answers faster."""

    type: Literal["optimize"]
    optimizer: Annotated[values.Word, option("Optimizer")] = "tensorrt"
    target_device: Annotated[
        Literal["gpu", "cpu"], option("Target device", about="Its pod gets TARGET_DEVICE.")
    ] = "gpu"
    export_path: Annotated[Path, option("Export folder", example="/data/optimized")] = None

    def variables(self) -> dict[str, str]:
        return super().variables() | {"TARGET_DEVICE": self.target_device}


class BenchmarkSpec(AnalysisSpec):
    """Measures a model's throughput and latency."""

    type: Literal["benchmark"]
    report_path: ReportPath = None
    concurrency: Annotated[Amount, option("Concurrency")] = None
    requests: Annotated[Amount, option("Requests")] = None
    duration: Annotated[values.Seconds | None, option("Duration", example="60s")] = None


class EvaluateSpec(AnalysisSpec):
    """Measures a model's accuracy on a dataset."""

    type: Literal["evaluate"]
    model_platform: Annotated[Path, option("Model platform", example="torchscript")] = None
    dataset_path: DatasetPath = None
    batch_size: Annotated[values.Count, Field(ge=1), option("Batch size")] = 1
    report_path: ReportPath = None


class EvaluateJobSpec(ModelJobSpec):
    """Your own evaluation. It gets DATASET_PATH, METRICS_PATH and the model's variables."""

    type: Literal["evaluatejob"]
    dataset_path: DatasetPath = None
    metrics_path: Annotated[Path, option("Metrics path", example="/data/metrics")] = None

    def variables(self) -> dict[str, str]:
        paths = compact({"DATASET_PATH": self.dataset_path, "METRICS_PATH": self.metrics_path})
        return super().variables() | paths


S = TypeVar("S", bound=ModelJobSpec)
A = TypeVar("A", bound=AnalysisSpec)


class ModelJob(FormKind[S], Generic[S]):
    family = Family.MODEL
    operator = PlainJob.operator
    resources = [JOBS]

    def pod_sets(self, body: JsonObject) -> list[PodSet]:
        return PlainJob().pod_sets(body)

    def progress(self, body: JsonObject) -> Report:
        return PlainJob().progress(body)

    def job(self, spec: S, site: Site, pod: Pod, **labels: str) -> Manifest:
        site = site.with_labels(labels)
        fields = {
            "backoffLimit": spec.retry,
            "activeDeadlineSeconds": spec.active_deadline_seconds,
            "ttlSecondsAfterFinished": spec.ttl_seconds_after_finished,
            "template": pod.template(inference.with_core_share(spec, spec.gpu_core), site),
        }
        return site.object(JOBS, spec, fields)


class Analysis(ModelJob[A], Generic[A]):
    needs: ClassVar[Sequence[str]]  # fields that the tool cannot do without
    takes: ClassVar[Sequence[str]] = ()

    def is_named_by(self, labels: Mapping[str, str]) -> bool:
        return (labels.get("app"), labels.get("type")) == (APP, self.type)

    def build(self, spec: A, site: Site) -> list[Manifest]:
        fields = [*self.needs, *self.takes]
        if spec.command:
            unused = (field for field in fields if field != "model_path")
            spec.forbid(*unused, why="This is for easy-inference. Pass it in your own command.")
        for field in () if spec.command else self.needs:
            if not getattr(spec, field):
                spec.refuse(field, "This is required, unless you give a command.")
        if "model_config_file" not in fields:
            spec.forbid("model_config_file", why="This job takes the model's path instead.")
        given = {field.replace("_", "-"): getattr(spec, field) for field in fields}
        flags = [f"--{name}={value}" for name, value in compact(given).items()]
        running = spec.model_copy(
            update={"command": spec.command or shlex.join([*TOOL, self.type, *flags])}
        )
        job = self.job(running, site, Pod(APP, variables=spec.variables()), type=self.type)
        if spec.command:  # Arena reads flags from the last word, and crashes on one with no `=`
            job.body["spec"]["template"]["spec"]["containers"][0]["command"].append(spec.shell)
        return [job]


def _logs_are_the_report(options: JsonObject) -> None:
    if options.get("useTensorboard") and "reportPath" in options:
        options.setdefault("trainingLogdir", options["reportPath"])


def _analyze(word: str, *steps: arena.Step) -> arena.CommandLine:
    defaults = {"imagePullPolicy": "IfNotPresent"}
    return arena.CommandLine(f"model analyze {word}", {}, defaults, [arena.git_variables, *steps])


def _listing(name: str) -> arena.Listing:
    return arena.Listing(JOBS, APP, "ModelJob", record=name)


class Profile(Analysis[ProfileSpec]):
    type = "profile"
    title = "Profile"
    summary = "Finds where a model spends its time."
    spec_type = ProfileSpec
    needs = ["model_config_file", "report_path"]
    arena_line = _analyze(type, _logs_are_the_report)
    arena_listing = _listing(type)


class Optimize(Analysis[OptimizeSpec]):
    type = "optimize"
    title = "Optimize"
    summary = "Converts a model so that it answers faster."
    spec_type = OptimizeSpec
    needs = ["optimizer", "model_config_file", "export_path"]
    arena_line = _analyze(type)
    arena_listing = _listing(type)


class Benchmark(Analysis[BenchmarkSpec]):
    type = "benchmark"
    title = "Benchmark"
    summary = "Measures a model's throughput and latency."
    spec_type = BenchmarkSpec
    needs = ["model_config_file", "report_path"]
    takes = ["concurrency", "requests", "duration"]
    arena_line = _analyze(type)
    arena_listing = _listing(type)


class Evaluate(Analysis[EvaluateSpec]):
    type = "evaluate"
    title = "Evaluate with easy-inference"
    summary = "Measures a model's accuracy on a dataset."
    spec_type = EvaluateSpec
    needs = ["model_path", "model_platform", "dataset_path"]
    takes = ["batch_size", "report_path"]
    arena_line = _analyze(type)
    arena_listing = _listing(type)


class EvaluateJob(ModelJob[EvaluateJobSpec]):
    type = "evaluatejob"
    title = "Evaluate"
    summary = "Your own command, told where the model and the dataset are."
    spec_type = EvaluateJobSpec
    arena_line = arena.CommandLine(
        "evaluate model", defaults={"workingDir": "/root"}, steps=[arena.git_variables]
    )
    arena_listing = arena.Listing(JOBS, type, "EvaluateJob")

    def build(self, spec: EvaluateJobSpec, site: Site) -> list[Manifest]:
        job_id = next(iter(site.labels.values()))
        pod = Pod(self.type, variables={"JOB_ID": job_id, **spec.variables()})
        return [self.job(spec, site, pod, jobId=job_id)]
