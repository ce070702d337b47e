"""Reads YAML or JSON text into objects, within limits."""

import json
import re
from typing import Any, ClassVar

import yaml

from core.errors import Refusal
from jobs.importing.cleaning import DEEPEST

MOST_VALUES = 50_000  # with each alias counted as what it stands for
MOST_DOCUMENTS = 100
MERGE = "tag:yaml.org,2002:merge"
TEXT = "tag:yaml.org,2002:str"
ESCAPE = re.compile(r"(\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\.", re.IGNORECASE)


class _Loader(yaml.CSafeLoader):
    """Reads as kubectl does, where that differs from YAML 1.1."""

    yaml_constructors: ClassVar[Any] = {
        **yaml.CSafeLoader.yaml_constructors,
        "tag:yaml.org,2002:timestamp": yaml.CSafeLoader.construct_yaml_str,
        "tag:yaml.org,2002:value": yaml.CSafeLoader.construct_yaml_str,
    }

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        is_base_60 = kind is yaml.ScalarNode and ":" in value
        return TEXT if is_base_60 else super().resolve(kind, value, implicit)


def objects_in(text: str) -> list[Any]:
    """The documents, with each `List` replaced by its items."""
    objects = []
    for document in _documents(_as_yaml(text)):
        is_list = isinstance(document, dict) and str(document.get("kind")).endswith("List")
        items = document.get("items") if is_list else document
        objects += items if isinstance(items, list) else [items]
    return [each for each in objects if each is not None]


def _as_yaml(text: str) -> str:
    """JSON is YAML, but for escaping characters such as emoji in two halves."""
    if not text.lstrip().startswith(("{", "[")):
        return text
    return ESCAPE.sub(lambda pair: json.loads(f'"{pair[0]}"') if pair[1] else pair[0], text)


def _documents(text: str) -> list[Any]:
    try:
        _check_size(text)
        loader, documents = _Loader(text), []
        while loader.check_node():
            root = loader.get_node()
            _check_keys(root)
            documents.append(loader.construct_document(root))
    except yaml.MarkedYAMLError as error:
        problem = " ".join(filter(None, (error.problem, error.context)))
        if "\N{NO-BREAK SPACE}" in text or "\n\t" in text:
            problem += ". Replace its tabs and no-break spaces with plain spaces"
        raise _at(error.problem_mark, f"this is not valid YAML or JSON: {problem:.200}") from error
    except (yaml.YAMLError, ValueError, KeyError, AttributeError) as error:
        raise Refusal(f"This is not valid YAML or JSON: {error!s:.200}") from error
    return documents


def _check_size(text: str) -> None:
    """Counts from the parser's events, before anything is built."""
    count = documents = 0
    open_collections: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}  # by anchor
    for event in yaml.parse(text, yaml.CSafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, count))
            sizes[event.anchor] = MOST_VALUES  # until it ends, an alias to it would be endless
            count += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_collections.pop()
            sizes[anchor] = count - before
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = 1 + len(event.value) // 100
            count += sizes[event.anchor]
        elif isinstance(event, yaml.AliasEvent):
            count += sizes.get(event.anchor, 0)
        documents += isinstance(event, yaml.DocumentStartEvent)
        if len(open_collections) > DEEPEST:
            raise _at(event.start_mark, f"this nests deeper than {DEEPEST} levels")
        if count > MOST_VALUES:
            raise _at(event.start_mark, f"this holds over {MOST_VALUES:,} values, counting aliases")
        if documents > MOST_DOCUMENTS:
            raise _at(event.start_mark, f"this holds over {MOST_DOCUMENTS} documents")


def _check_keys(node: Any) -> None:
    """Refuses a key that is repeated with another value, and makes every key text, as in JSON."""
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _check_keys(item)
    elif isinstance(node, yaml.MappingNode):
        seen: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _at(key.start_mark, "a key must be text. Is this an unrendered template?")
            if key.tag != MERGE:
                if seen.setdefault(key.value, value.value) != value.value:
                    raise _at(key.start_mark, f"“{key.value:.50}” is given twice")
                key.tag = TEXT
            _check_keys(value)


def _at(mark: Any, problem: str) -> Refusal:
    return Refusal(f"Line {mark.line + 1}: {problem}{'' if problem.endswith('?') else '.'}")
