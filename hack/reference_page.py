"""Renders docs/reference/api.md from the API models and the chart's values."""

import inspect
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import get_args

import yaml

from dradar_operator.api.meta import API_VERSION, Json, Model, Resource
from dradar_operator.api.v1alpha1.kinds import RESOURCE_KINDS

_INTRODUCTION = f"""\
<!-- Generated from operator/dradar_operator/api and the chart's values.yaml by hack/generate. Do not edit. -->

# API reference

Every kind is namespaced, and has `apiVersion: {API_VERSION}`. `kubectl explain` shows the same descriptions.
A campaign is a DRadarRun, a DRadarEval or a DRadarEvolution. Only the operator writes `status`. The default of a
status field is the value to assume when the field is absent.
"""
_CONSTRAINT_FORMATS = {
    "minimum": "at least {}",
    "maximum": "at most {}",
    "minLength": "length ≥ {}",
    "maxLength": "length ≤ {}",
    "minItems": "items ≥ {}",
    "maxItems": "items ≤ {}",
    "maxProperties": "entries ≤ {}",
    "pattern": "`{}`",
}


def render_reference_page(values_path: Path) -> str:
    """Return the page as Markdown. Raise ValueError if a value in the file `values_path` has no comment."""
    titles = [*(kind.get_kind() for kind in RESOURCE_KINDS), "Shared types", "Helm values"]
    parts = [_INTRODUCTION.strip(), " · ".join(map(_render_link, titles))]
    models_by_kind = {kind: dict.fromkeys(_walk_nested_models(kind)) for kind in RESOURCE_KINDS}
    all_models = list(itertools.chain(*models_by_kind.values()))
    shared = {model for model in all_models if all_models.count(model) > 1}
    for kind, models in models_by_kind.items():
        parts += [
            f"## {kind.get_kind()}",
            f"Plural: `{kind.plural}`. Short name: `{kind.short_name}`.",
            *_render_model(kind),
        ]
        for model in models:
            parts += [] if model in shared else [f"### {model.__name__}", *_render_model(model)]
    parts.append("## Shared types")
    for model in sorted(shared, key=lambda model: model.__name__):
        parts += [f"### {model.__name__}", *_render_model(model)]
    return "\n\n".join([*parts, "## Helm values", _render_helm_values(values_path.read_text())]) + "\n"


def _get_base_model(model: type[Model]) -> type[Model] | None:
    """Return the base class to link to for inherited fields. A kind has none: it redeclares spec and status."""
    (base,) = model.__bases__
    return base if issubclass(base, Model) and base is not Model and not issubclass(base, Resource) else None


def _walk_nested_models(model: type[Model]) -> Iterator[type[Model]]:
    fields = [field.annotation for name, field in model.model_fields.items() if name != "metadata"]
    for nested_model in _extract_models([_get_base_model(model), *fields]):
        yield nested_model
        yield from _walk_nested_models(nested_model)


def _extract_models(annotations: Iterable[object]) -> Iterator[type[Model]]:
    for annotation in annotations:
        if arguments := get_args(annotation):
            yield from _extract_models(arguments)
        elif isinstance(annotation, type) and issubclass(annotation, Model):
            yield annotation


def _render_model(model: type[Model]) -> Iterator[str]:
    schema, base = model.model_json_schema(by_alias=True), _get_base_model(model)
    if "description" in schema:
        yield _escape_markdown(schema["description"])
    if base:
        yield f"Has the fields of {_render_link(base.__name__)}, and adds or overrides the following."
    rows = []
    for name in filter(model.model_fields.__contains__, inspect.get_annotations(model)):
        field = model.model_fields[name]
        node = schema["properties"][field.alias]
        default = "required" if field.is_required() else _render_default(node)
        constraints = "; ".join(_list_constraints(node))
        rows.append(
            (
                f"`{field.alias}`",
                _render_type(node, schema),
                default,
                constraints,
                _escape_markdown(node["description"]),
            )
        )
    yield _render_table(("Field", "Type", "Default", "Constraints", "Description"), rows)
    if rules := _list_rule_messages(schema):
        yield "\n".join(["The API server enforces these rules:\n", *(f"- {rule}" for rule in rules)])


def _get_non_null_options(node: Json) -> list[Json]:
    return [option for option in node.get("anyOf", []) if option != {"type": "null"}]


def _render_type(node: Json, schema: Json) -> str:
    if "$ref" in node:
        name = node["$ref"].rpartition("/")[2]
        return _render_type(schema["$defs"][name], schema) if "enum" in schema["$defs"][name] else _render_link(name)
    if "enum" in node:
        return ", ".join(f"`{value}`" for value in node["enum"])
    if options := _get_non_null_options(node):
        return " or ".join(_render_type(option, schema) for option in options)
    if "items" in node:
        return f"list of {_render_type(node['items'], schema)}"
    if isinstance(values := node.get("additionalProperties"), dict):
        return f"map of {_render_type(values, schema)}"
    return str(node.get("format", node["type"]))


def _render_default(node: Json) -> str:
    value = node.get("default")
    if value in (None, {}, []):
        return ""
    return "its fields' defaults" if "$ref" in node and isinstance(value, dict) else f"`{json.dumps(value)}`"


def _list_constraints(node: Json) -> Iterator[str]:
    for option in _get_non_null_options(node):
        yield from _list_constraints(option)
    yield from (template.format(node[keyword]) for keyword, template in _CONSTRAINT_FORMATS.items() if keyword in node)
    if node.get("x-kubernetes-list-type") == "set":
        yield "no duplicates"
    yield from _list_rule_messages(node)
    child = node.get("items", node.get("additionalProperties"))
    if isinstance(child, dict) and (item_constraints := ", ".join(_list_constraints(child))):
        yield f"each: {item_constraints}"


def _list_rule_messages(node: Json) -> list[str]:
    return [_escape_markdown(rule["message"]) for rule in node.get("x-kubernetes-validations", [])]


def _render_helm_values(text: str) -> str:
    root_node = yaml.compose(text)
    assert isinstance(root_node, yaml.MappingNode)
    rows = _generate_value_rows(root_node, yaml.safe_load(text), text.splitlines(), "")
    return _render_table(("Value", "Default", "Description"), rows)


def _generate_value_rows(
    mapping: yaml.MappingNode, values: Json, lines: list[str], prefix: str
) -> Iterator[tuple[str, ...]]:
    """Yield a row per value, described by the comment above it. A map is expanded only if a child has a comment."""
    for key, node in mapping.value:
        path, value, comment = prefix + key.value, values[key.value], _read_comment(key, lines)
        if isinstance(node, yaml.MappingNode) and any(_read_comment(child, lines) for child, _ in node.value):
            if comment:
                yield f"**`{path}`**", "", comment
            yield from _generate_value_rows(node, value, lines, f"{path}.")
        elif comment:
            yield f"`{path}`", f"`{json.dumps(value)}`", comment
        else:
            raise ValueError(f"{path} in values.yaml needs a comment above it")


def _read_comment(key: yaml.Node, lines: list[str]) -> str:
    comment_lines = itertools.takewhile(
        lambda line: line.lstrip().startswith("#"), reversed(lines[: key.start_mark.line])
    )
    return _escape_markdown(" ".join(line.lstrip("# ") for line in reversed(list(comment_lines))))


def _escape_markdown(text: str) -> str:
    """Return `text` on one line, with Markdown syntax escaped outside code spans."""
    return re.sub(r"(`[^`]*`)|([<*$])", lambda match: match[1] or f"\\{match[2]}", " ".join(text.split()))


def _render_link(title: str) -> str:
    return f"[{title}](#{title.lower().replace(' ', '-')})"


def _render_table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])
