"""Conversion of the pydantic models to CustomResourceDefinitions."""

from dradar_operator.api.meta import GROUP, VERSION, Json, Resource
from dradar_operator.api.v1alpha1.campaign import Campaign

_PASSTHROUGH_KEYWORDS = frozenset(
    {"type", "enum", "format", "pattern", "required"}
    | {"minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "maxProperties"}
)


def build_crd(resource: type[Resource]) -> Json:
    """Return the CRD of `resource`. Raise ValueError if its model has a constraint that a CRD cannot express."""
    json_schema = resource.model_json_schema(by_alias=True)
    del json_schema["properties"]["metadata"]
    json_schema["required"].remove("metadata")
    schema = _convert_schema(json_schema, json_schema.pop("$defs"), keep_defaults=True)

    subresources: Json = {}
    if "status" in schema["properties"]:
        subresources["status"] = {}
    if issubclass(resource, Campaign):
        subresources["scale"] = {
            "specReplicasPath": ".spec.concurrency",
            "statusReplicasPath": ".status.running",
        }
    columns = [
        {"name": column.name, "type": column.type, "jsonPath": column.path} | ({"priority": 1} if column.wide else {})
        for column in resource.columns
    ]
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{resource.plural}.{GROUP}"},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {
                "kind": resource.get_kind(),
                "plural": resource.plural,
                "singular": resource.get_kind().lower(),
                "shortNames": [resource.short_name],
                "categories": ["dradar"],
            },
            "versions": [
                {
                    "name": VERSION,
                    "served": True,
                    "storage": True,
                    "subresources": subresources,
                    "additionalPrinterColumns": columns,
                    "schema": {"openAPIV3Schema": schema},
                }
            ],
        },
    }


def _convert_schema(node: Json, definitions: Json, *, keep_defaults: bool) -> Json:
    """Convert a JSON Schema node to a Kubernetes structural schema. Raise ValueError for an unsupported keyword."""
    node = _inline_references(node, definitions)
    result: Json = {}
    for keyword, value in node.items():
        if keyword in _PASSTHROUGH_KEYWORDS or keyword.startswith("x-kubernetes-"):
            result[keyword] = value
        elif keyword == "description":
            result[keyword] = " ".join(value.split())
        elif keyword == "default":
            if keep_defaults and value not in (None, {}, []):
                # The API server fills an empty object with its fields' own defaults.
                result[keyword] = {} if "properties" in node else value
        elif keyword == "properties":
            # A default in the status would report a value that the operator never observed.
            result[keyword] = {
                name: _convert_schema(child, definitions, keep_defaults=keep_defaults and name != "status")
                for name, child in value.items()
            }
        elif keyword == "additionalProperties" and value is True:
            result["x-kubernetes-preserve-unknown-fields"] = True
        elif keyword in ("items", "additionalProperties"):
            result[keyword] = _convert_schema(value, definitions, keep_defaults=keep_defaults)
        elif keyword != "title":
            raise ValueError(f"a CRD cannot express the JSON Schema keyword {keyword!r}")
    return result


def _inline_references(node: Json, definitions: Json) -> Json:
    """Return `node` with `$ref` and `anyOf` resolved, since a structural schema allows neither here."""
    siblings = {keyword: value for keyword, value in node.items() if keyword not in ("$ref", "anyOf")}
    if "$ref" in node:
        return {**definitions[node["$ref"].rpartition("/")[2]], **siblings}
    if "anyOf" not in node:
        return node
    options = [option for option in node["anyOf"] if option != {"type": "null"}]
    if options == [{"type": "integer"}, {"type": "string"}]:
        return {"x-kubernetes-int-or-string": True, **siblings}
    (option,) = options
    return {**_inline_references(option, definitions), **siblings}
