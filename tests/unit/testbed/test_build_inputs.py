import pytest

from testbed.images.build_inputs import BuildInputs

DOCKERFILE = """\
FROM base AS build
COPY --chown=1:1 src \\
     *.toml /app/
copy ["with space.txt", "/app/"]
COPY tasks/${TASK} /task
FROM base
COPY --from=build README.md /app
"""


def write_file(root, name, text):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text(text)


@pytest.fixture
def inputs(tmp_path):
    write_file(tmp_path, "images/app/Dockerfile", DOCKERFILE)
    for name in ("src/deep/main.py", "project.toml", "with space.txt", "tasks/one/run", "README.md"):
        write_file(tmp_path, name, "before")
    return BuildInputs("app", context=tmp_path)


@pytest.mark.parametrize(
    ("name", "rebuilds"),
    [
        ("images/app/Dockerfile", True),
        ("src/deep/main.py", True),
        ("src/new.py", True),
        ("project.toml", True),
        ("with space.txt", True),
        ("tasks/one/run", True),
        ("README.md", False),
        ("src/__pycache__/main.pyc", False),
    ],
)
def test_fingerprint_depends_only_on_copied_files(inputs, name, rebuilds):
    before = inputs.compute_fingerprint("base")
    write_file(inputs.context, name, "after")
    assert (inputs.compute_fingerprint("base") != before) is rebuilds


def test_fingerprint_covers_names_and_modes_but_not_mtimes(inputs):
    file = inputs.context / "src/deep/main.py"
    original = inputs.compute_fingerprint("base")
    file.touch()
    assert inputs.compute_fingerprint("base") == original
    file.chmod(0o755)
    executable = inputs.compute_fingerprint("base")
    file.rename(file.with_name("other.py"))
    assert len({original, executable, inputs.compute_fingerprint("base")}) == 3


def test_fingerprint_covers_base_and_stage(inputs):
    stage = BuildInputs("app", "build", inputs.context)
    assert (
        len(
            {inputs.compute_fingerprint("base"), inputs.compute_fingerprint("other"), stage.compute_fingerprint("base")}
        )
        == 3
    )


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [("operator", "sidecar", True), ("codex", "pi", True), ("operator", "codex", False)],
)
def test_first_step_hash_matches_only_for_shared_layer(first, second, expected):
    assert (BuildInputs(first).first_step_hash == BuildInputs(second).first_step_hash) is expected


def test_python_base_images_match_python_version_file(pytestconfig):
    version = (pytestconfig.rootpath / ".python-version").read_text().strip()
    bases = {BuildInputs(name).base for name in ("operator", "sidecar", "toolbox", "embedder", "fakes")}
    assert bases == {f"python:{version}-slim-bookworm"}
