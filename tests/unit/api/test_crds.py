"""Tests of the conversion of the API models to CRDs, and of the generated files."""

from typing import Annotated

import pytest
from pydantic import Field

from dradar_operator.api.meta import Model, Resource
from dradar_operator.api.v1alpha1.crd import build_crd
from dradar_operator.api.v1alpha1.kinds import RESOURCE_KINDS
from generate_files import REFERENCE_PATH, ROOT, find_stale_files, render_files


def walk_fields(schema, path=""):
    """Yield the JSONPath and the schema of every field under `schema`."""
    for name, child in schema.get("items", schema).get("properties", {}).items():
        yield f"{path}.{name}", child
        yield from walk_fields(child, f"{path}.{name}")


@pytest.fixture(scope="module", params=RESOURCE_KINDS)
def crd_version(request):
    return build_crd(request.param)["spec"]["versions"][0]


@pytest.fixture(scope="module")
def schemas_by_path(crd_version):
    return dict(walk_fields(crd_version["schema"]["openAPIV3Schema"]))


@pytest.fixture(scope="module")
def generated_files():
    return render_files()


def test_committed_generated_files_are_up_to_date(generated_files):
    assert find_stale_files(ROOT, generated_files) == []


def test_find_stale_files_reports_edited_extra_and_missing_files(tmp_path, generated_files):
    for path, content in generated_files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(content)
    assert find_stale_files(tmp_path, generated_files) == []
    (tmp_path / "crds/dradarruns.yaml").write_text("edited")
    (tmp_path / "crds/extra.yaml").touch()
    (tmp_path / REFERENCE_PATH).unlink()
    stale_names = [path.name for path in find_stale_files(tmp_path, generated_files)]
    assert stale_names == ["dradarruns.yaml", "extra.yaml", "api.md"]


def test_every_field_has_description(schemas_by_path):
    assert [path for path, schema in schemas_by_path.items() if not schema.get("description")] == []


def test_every_printer_column_refers_to_existing_field(crd_version, schemas_by_path):
    column_paths = {column["jsonPath"] for column in crd_version["additionalPrinterColumns"]}
    assert column_paths - schemas_by_path.keys() == {".metadata.creationTimestamp"}


def test_status_fields_have_no_defaults(schemas_by_path):
    assert [
        path for path, schema in schemas_by_path.items() if path.startswith(".status") and "default" in schema
    ] == []


def test_build_crd_rejects_unsupported_schema_keyword():
    class SampleSpec(Model):
        ratio: Annotated[float, Field(gt=0)]

    class SampleResource(Resource):
        spec: SampleSpec

    with pytest.raises(ValueError, match="exclusiveMinimum"):
        build_crd(SampleResource)


def test_source_root_is_not_package():
    """A package named `operator` would shadow the standard library's module."""
    assert not (ROOT / "operator/__init__.py").exists()
