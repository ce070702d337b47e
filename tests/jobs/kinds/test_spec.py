import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cluster.requests import amount
from core.errors import Refusal
from core.validation import problems_by_field
from jobs.kinds import parse_spec

BASE = {"type": "pytorchjob", "name": "a", "namespace": "b", "image": "c", "command": "d"}


@pytest.mark.parametrize(
    ("field", "typed", "meant"),
    [
        ("type", " PyTorchJob ", "pytorchjob"),
        ("name", " ResNet-50\r\n", "resnet-50"),
        ("namespace", "Vision ", "vision"),
        ("image", " nvcr.io/nvidia/pytorch:24.01-py3\n", "nvcr.io/nvidia/pytorch:24.01-py3"),
        ("image", f"localhost:5000/a_b@sha256:{'0' * 64}", f"localhost:5000/a_b@sha256:{'0' * 64}"),
        ("gpuCount", " 4 ", 4),
        ("workers", 2.0, 2),
        ("memory", "16G", "16G"),
        ("memory", "16 GiB", "16Gi"),
        ("memory", "16gb", "16G"),
        ("memory", "512mi", "512Mi"),
        ("memory", "500MB", "500M"),
        ("memory", 2**30, "1073741824"),
        ("activeDeadlineSeconds", "2h30m", 9000),
        ("activeDeadlineSeconds", "1.5 Days", 129600),
        ("activeDeadlineSeconds", "90", 90),
        ("cpu", "500m", "500m"),
        ("cpu", "4 cores", "4"),
        ("cpu", 0.5, "0.5"),
        ("envs", {" EPOCHS ": 3}, {"EPOCHS": "3"}),
        ("command", "  echo \r\n", "  echo \r\n"),
    ],
)
def test_values_are_taken_as_people_type_them(field, typed, meant):
    assert parse_spec({**BASE, field: typed}).model_dump()[field] == meant


@pytest.mark.parametrize(
    ("field", "value", "complaint"),
    [
        ("name", "My first_job", "Try “my-first-job”"),
        ("name", "1st", "starts with a letter"),
        ("name", "a" * 50, "at most 49"),
        ("namespace", "a/b", "not a namespace"),
        ("image", "Python:3", "not an image name"),
        ("image", "python 3", "not an image name"),
        ("command", " \n", "required"),
        ("command", "a\0b", "NUL"),
        ("command", "é" * 50_001, "longer than 100,000 bytes"),
        ("gpuCount", -1, "greater than or equal to 0"),
        ("gpuCount", 0.5, "valid integer"),
        ("gpuCount", True, "Give a number"),
        ("workers", 0, "greater than or equal to 1"),
        ("workers", 10**9, "less than or equal to 2048"),
        ("memory", "16", "Did you mean 16Gi?"),
        ("memory", "500m", "Did you mean 500Mi?"),
        ("memory", "1,5G", "not an amount of memory"),
        ("cpu", "NaN", "not a number of cores"),
        ("envs", {"A B": "c"}, "“A B” is not a variable name"),
        ("envs", {"A": None}, "A: Input should be a valid string"),
        ("labels", {"kueue.x-k8s.io/queue-name": "a"}, "is reserved"),
        ("devices", {"nvidia.com/gpu": 1}, "field of its own"),
        ("activeDeadlineSeconds", "soon", "not a length of time"),
        ("syncSource", "--upload-pack=x", "starts with a hyphen"),
        ("tolerations", [{"effect": "x"}], "entry 1, effect: Input should be"),
        ("nodeSelectors", {"pool": "a b"}, "not a label value"),
        ("workingDir", "code", "not a full path"),
        ("gpus", 1, "no such field"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_bad_value_is_explained_at_its_field(field, value, complaint):
    with pytest.raises(pydantic.ValidationError) as raised:
        parse_spec({**BASE, field: value})

    [(found_field, [problem])] = problems_by_field(raised.value).items()
    assert found_field == field
    assert complaint in problem


def test_an_unknown_type_lists_the_known_ones():
    with pytest.raises(Refusal, match=r"“torch” is not a job type: use one of .*pytorchjob"):
        parse_spec({**BASE, "type": "torch"})


@given(st.sampled_from(["cpu", "memory"]), st.text("0123456789.,- kmgtibKMGTIBe", max_size=8))
def test_any_accepted_amount_is_a_positive_kubernetes_quantity(field, typed):
    try:
        spec = parse_spec({**BASE, field: typed})
    except pydantic.ValidationError:
        return
    assert amount(getattr(spec, field)) > 0
