"""Builds the JSON documents that DRadar's schemas describe, from measured variables only."""

import functools
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jsonschema
import referencing
import referencing.exceptions

from dradar_operator.api.meta import Json
from dradar_operator.api.text import sanitize_line
from dradar_operator.campaigns.run.contract.field_aliases import (
    GROUP_FIELDS,
    MEASURED_FIELD_PATTERN,
    ROLES_BY_LOG_KIND,
    VARIABLE_BY_FIELD,
    normalize_name,
)
from dradar_operator.campaigns.run.responses.json_fields import ContractError, find_value

MAX_DEPTH = 8

FieldPath = tuple[str, ...]

_OMITTED = object()


class BundledLog(NamedTuple):
    kind: str
    """A key of ROLES_BY_LOG_KIND."""
    name: str
    path: str


class DocumentBuilder:
    """Builds and validates one kind of document. Raises ContractError if `schema` cannot be satisfied.

    `name` is the document's prefix in `overrides`, the Helm value `dradar.fields`: metadata, runRecord or logFiles.
    """

    def __init__(self, name: str, schema: Json, overrides: Mapping[str, Any]) -> None:
        self._name = name
        self._schema = schema
        self._overrides = overrides
        try:
            self._validator = _compile_validator(json.dumps(schema))
        except jsonschema.SchemaError as error:
            problem = sanitize_line(error.message, 200)
            raise ContractError(f"the schema of the {name} is not JSON Schema: {problem}") from None

    def build_document(self, variables: Json, extra_required_paths: Sequence[str] = ()) -> Json:
        """Fill the schema's fields, and those at the dotted `extra_required_paths`, from `variables`."""
        schema = functools.reduce(self._add_required_field, extra_required_paths, self._schema)
        # The variable `missing` collects the paths of the fields that are null because they are unknown.
        document = self._build_object(schema, (), {**variables, "missing": []})
        if not document:
            raise ContractError(f"the schema of the {self._name} names no fields")
        self._validate_document(document)
        return document

    def build_log_list(self, logs: Sequence[BundledLog], extra_entries: Sequence[Json] = ()) -> list[Json]:
        """Return an entry for each of `logs`, followed by `extra_entries` unchanged."""
        role_schema = find_value(self._resolve_reference(self._schema.get("items")), dict, "properties.role")
        # A schema that does not describe the role may be prose, and would accept any guess.
        roles = [] if role_schema is None else self._resolve_reference(role_schema).get("enum")
        entries = [{"name": log.name, "role": self._select_role(log.kind, roles), "path": log.path} for log in logs]
        entries += extra_entries
        self._validate_document(entries)
        return entries

    def _add_required_field(self, schema: Json, dotted_path: str) -> Json:
        schema, (key, _, remainder) = self._resolve_reference(schema), dotted_path.partition(".")
        properties = schema.get("properties", {})
        if remainder:
            properties = {**properties, key: self._add_required_field(properties.get(key, {}), remainder)}
        return {**schema, "properties": properties, "required": [*schema.get("required", []), key]}

    def _select_role(self, kind: str, allowed_roles: list[str] | None) -> str:
        """`allowed_roles` is None if the schema allows any role."""
        if override := self._overrides.get(self._format_override_key((kind,))):
            return str(override)
        for role in ROLES_BY_LOG_KIND[kind]:
            if allowed_roles is None or role in allowed_roles:
                return role
        raise ContractError(f"none of the log roles {allowed_roles} matches {kind}; {self._format_hint((kind,))}")

    def _build_object(self, schema: Json, path: FieldPath, variables: Json) -> Json:
        schema = self._resolve_reference(schema)
        properties, required_keys = schema.get("properties", {}), schema.get("required", [])
        document = {}
        for key in dict.fromkeys([*properties, *required_keys]):
            field_schema, is_required = self._resolve_reference(properties.get(key)), key in required_keys
            value = self._build_value(field_schema, (*path, key), variables, is_required=is_required)
            if value is not _OMITTED and (value is not None or is_required or self._is_nullable(field_schema)):
                document[key] = value
        return document

    def _build_value(self, schema: Json, path: FieldPath, variables: Json, *, is_required: bool) -> object:
        non_null_schema, variable = self._strip_null(schema), _find_variable(path, variables)
        if (key := self._format_override_key(path)) in self._overrides:
            value = _resolve_override(key, self._overrides[key], variables)
        elif _is_group(non_null_schema, path, variables, variable, is_required=is_required):
            value = self._build_group(schema, path, variables, is_required=is_required)
        elif variable:
            value = _coerce_value(variables[variable], variable, non_null_schema)
        elif not is_required:
            return _OMITTED
        elif constant := _find_constant(non_null_schema):
            return constant
        elif self._can_be_unknown(schema, path):
            value = None
        else:
            problem = f"the {self._name} requires {'.'.join(path)}, for which this release has no value"
            raise ContractError(f"{problem}; {self._format_hint(path)}")
        # A null failure means success, not an unknown value.
        if value is None and not (variable or "").startswith("failure"):
            variables["missing"].append(".".join(path))
        return value

    def _build_group(self, schema: Json, path: FieldPath, variables: Json, *, is_required: bool) -> object:
        try:
            return self._build_object(self._strip_null(schema), path, variables) or ({} if is_required else _OMITTED)
        except ContractError:
            if is_required and not self._can_be_unknown(schema, path):
                raise
            return None if is_required else _OMITTED

    def _can_be_unknown(self, schema: Json, path: FieldPath) -> bool:
        is_measured = path[-1] in GROUP_FIELDS or MEASURED_FIELD_PATTERN.search(normalize_name(path[-1]))
        return bool(schema) and not is_measured and self._is_nullable(schema)

    def _strip_null(self, schema: Json) -> Json:
        """Return the only non-null alternative of a union, or else `schema`."""
        alternatives = map(self._resolve_reference, schema.get("anyOf") or schema.get("oneOf") or [])
        non_null = [alternative for alternative in alternatives if alternative.get("type") != "null"]
        return non_null[0] if len(non_null) == 1 else schema

    def _resolve_reference(self, schema: object) -> Json:
        """Merge the target of a local `$ref` into `schema`."""
        if not isinstance(schema, dict):
            return {}
        reference = schema.get("$ref", "")
        target = find_value(self._schema, dict, reference[2:].replace("/", ".")) if reference.startswith("#/") else None
        return {**(target or {}), **schema}

    def _is_nullable(self, schema: Json) -> bool:
        try:
            return self._validator.evolve(schema=schema).is_valid(None)
        except referencing.exceptions.Unresolvable:
            return False

    def _validate_document(self, document: Any) -> None:
        try:
            violation = jsonschema.exceptions.best_match(self._validator.iter_errors(document))
        except (referencing.exceptions.Unresolvable, RecursionError, re.error) as error:
            raise ContractError(f"the schema of the {self._name} cannot be evaluated: {error}") from None
        if violation is None:
            return
        problem, detail = f"the {self._name} would not satisfy DRadar's schema", sanitize_line(violation.message, 200)
        if isinstance(document, list):
            raise ContractError(f"{problem}: {detail}")
        path = tuple(map(str, violation.absolute_path))
        raise ContractError(f"{problem} at {'.'.join(path) or 'its root'}: {detail}; {self._format_hint(path)}")

    def _format_override_key(self, path: FieldPath) -> str:
        return ".".join((self._name, *path))

    def _format_hint(self, path: FieldPath) -> str:
        return f"an admin can set it in the Helm value dradar.fields, under the key {self._format_override_key(path)}"


@functools.lru_cache(maxsize=16)
def _compile_validator(schema_json: str) -> jsonschema.protocols.Validator:
    """Cached because checking a schema is slow, and the tasks of a run share the same three."""
    schema = json.loads(schema_json)
    validator_class = jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)
    validator_class.check_schema(schema)
    # With an empty registry, a remote reference raises an error instead of being downloaded.
    return validator_class(schema, registry=referencing.Registry())


def _find_variable(path: FieldPath, variables: Json) -> str | None:
    """Return the variable for `path`: `bundle_sha256` for `bundle.sha256`, `started_at` for `timing.started_at`."""
    starts = [start for start in range(len(path)) if GROUP_FIELDS.issuperset(path[:start])]
    names = [normalize_name("_".join(path[start:])) for start in starts]
    return next((variable for name in names if (variable := VARIABLE_BY_FIELD.get(name, name)) in variables), None)


def _is_group(schema: Json, path: FieldPath, variables: Json, variable: str | None, *, is_required: bool) -> bool:
    """Return whether the object at `path` is built field by field, rather than copied from `variable`."""
    if "properties" not in schema or len(path) >= MAX_DEPTH:
        return False
    if variable == "failure":
        return variables[variable] is not None
    return not isinstance(variables.get(variable or ""), dict) and (is_required or path[-1] in GROUP_FIELDS)


def _find_constant(schema: Json) -> str | int | None:
    """Return the only string or integer that `schema` allows. A constant `true` would be an unverified claim."""
    allowed_values = [schema["const"]] if "const" in schema else schema.get("enum", [])
    return allowed_values[0] if len(allowed_values) == 1 and type(allowed_values[0]) in (str, int) else None


def _coerce_value(value: object, variable: str, schema: Json) -> object:
    """Round a float or truncate the failure message, if `schema` requires it. No other value changes."""
    if isinstance(value, float) and "integer" in schema.get("type", ""):
        return round(value)
    if variable == "failure_message" and isinstance(value, str):
        return value[: schema.get("maxLength")]
    return value


def _resolve_override(key: str, override: object, variables: Json) -> object:
    """Return `override`, or the variable that it references as `{dotted.path}`. `{unknown}` is null."""
    reference = re.fullmatch(r"\{([\w.]+)\}", override) if isinstance(override, str) else None
    if reference is None:
        return override
    value: Any = {**variables, "unknown": None}
    for name in reference[1].split("."):
        if not isinstance(value, dict) or name not in value:
            raise ContractError(f"dradar.fields maps {key} to {override}, expected one of: {', '.join(variables)}")
        value = value[name]
    return value
