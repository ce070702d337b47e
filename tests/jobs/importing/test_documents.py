import json
from contextlib import suppress

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from core.errors import Refusal
from jobs.importing import reading
from jobs.importing.documents import objects_in
from tests.support.objects import batch_job

JOB = batch_job("default", "a", command="echo 🙂")
YAML = yaml.safe_dump(JOB, sort_keys=False)
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))

texts = st.text(st.characters(exclude_categories=["Cs"]))
documents = st.recursive(
    st.booleans() | st.integers() | texts,
    lambda inner: st.lists(inner) | st.dictionaries(texts, inner),
    max_leaves=10,
)


def read(text):
    return reading.read(text, "default", None).spec


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + YAML.replace("\n", "\r\n"),
        f"# arena submit tf\n---\n{YAML}---\n# nothing more\n---\n",
        f"```yaml\n{YAML}```",
        YAML.replace("kind: Job", "kind: job").replace("Limit: 0", "Limit: 0.0"),
        YAML.replace("  name: a\n", "  name: a\n" * 2),
        json.dumps(JOB),
        json.dumps(JOB, indent="\t", ensure_ascii=False),
        json.dumps([JOB]),
        json.dumps({"apiVersion": "v1", "kind": "List", "items": [JOB]}),
    ],
)
def test_a_manifest_means_the_same_however_it_was_saved(text):
    assert read(text).model_dump_json() == read(YAML).model_dump_json()


def test_values_are_read_as_kubectl_reads_them():
    text = "base: &base {a: 1}\n1: 2027-01-02\nb: 22:22\nc: =\nd: {<<: *base, a: 2}"

    assert objects_in(text) == [
        {"base": {"a": 1}, "1": "2027-01-02", "b": "22:22", "c": "=", "d": {"a": 2}}
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: [\nc: }", "Line 3: this is not valid YAML"),
        ("a: 1\nb: 2\na: 3", "Line 3: “a” is given twice"),
        ('{"a": "\\ud83d\\ude42",\n"a": 2}', "Line 2: “a” is given twice"),
        ("a:\N{NO-BREAK SPACE}1\nb: 2", "no-break spaces"),
        ("name: {{ .Values.name }}", "unrendered template"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
        (BOMB, "counting aliases"),
        ("&a [*a]", "counting aliases"),
        ("[" * 41 + "]" * 41, "deeper than 40"),
        ("[" * 100_000, "Line 1"),
        ("---\n" * 200, "over 100 documents"),
        ("#" * 1_000_001, "longer than 1,000,000"),
        (" \n", "Paste manifests"),
        ("hello", "not a Kubernetes object"),
        ("kubectl apply -f job.yaml", "Paste the manifests themselves"),
        (YAML.encode("utf-16").decode(errors="replace"), "Save it as UTF-8"),
        (f"{YAML}---\n{YAML.replace('name: a', 'name: b')}", "hold 2 jobs"),
        (f"{YAML}---\napiVersion: v1\nkind: Secret", "The kind Secret cannot be imported"),
        (YAML.replace("batch/v1", "batch/v2"), "and this one is batch/v2"),
        (YAML.replace("name: a", "name: My_Job"), "cannot name a Job"),
        (YAML.replace("backoffLimit: 0", "backoffLimit: .nan"), "spec.backoffLimit holds nan"),
        (YAML.replace("containers:", "Containers:"), "differs from containers only in case"),
    ],
    ids=lambda value: ascii(value[-25:]),
)
def test_bad_text_is_refused_with_its_cause(text, message):
    with pytest.raises(Refusal) as refusal:
        read(text)

    assert message in str(refusal.value)


@given(documents, st.sampled_from([json.dumps, yaml.safe_dump]))
def test_any_document_is_read_back_as_written(value, dump):
    assert objects_in(dump({"a": value})) == [{"a": value}]


@given(st.lists(st.sampled_from([*"{}[]:,-?&*!|>'\"%\n \t", "a", "<<", "!!int", "!!set", "0x"])))
def test_any_text_is_read_or_refused(pieces):
    with suppress(Refusal):
        assert isinstance(objects_in("".join(pieces)), list)
