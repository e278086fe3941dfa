"""A pip section, with conda-forge's Python, real uv, and an index on loopback."""

import hashlib
import os
import shutil
import subprocess
import zipfile
from functools import partial
from pathlib import Path

import pytest

from forgeline.model import locks
from support.servers import Files, web_server

pytestmark = pytest.mark.real

WHEELS = {
    ("app", "1.0"): ["six >=1.0", "leaf", "leaf-win; sys_platform == 'win32'"],
    ("leaf", "1.0"): [],
    ("leaf_win", "1.0"): [],
    ("six", "0.9"): [],
    ("six", "99"): ["absent"],
}


def add_wheel(index, name, version, requires=()):
    stem, folder = f"{name}-{version}", index / name.replace("_", "-")
    folder.mkdir(parents=True, exist_ok=True)
    members = {
        f"{name}.py": f"__version__ = '{version}'",
        f"{stem}.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        + "".join(f"Requires-Dist: {text}\n" for text in requires),
        f"{stem}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    members[f"{stem}.dist-info/RECORD"] = "".join(
        f"{path},,\n" for path in [*members, f"{stem}.dist-info/RECORD"]
    )
    with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as wheel:
        for path, text in members.items():
            wheel.writestr(path, text)
    links = (
        f'<a href="{p.name}#sha256={hashlib.sha256(p.read_bytes()).hexdigest()}">{p.name}</a>'
        for p in folder.glob("*.whl")
    )
    (folder / "index.html").write_text("".join(links))


@pytest.fixture
def index(tmp_path, monkeypatch):
    for (name, version), requires in WHEELS.items():
        add_wheel(tmp_path / "index", name, version, requires)
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.chdir(tmp_path)
    with web_server(partial(Files, directory=tmp_path / "index")) as url:
        yield url


@pytest.fixture
def environment(index):
    def write(*requirements, more=""):
        lines = "".join(f"    - {text}\n" for text in (f"--index-url {index}", *requirements))
        Path("dev.yml").write_text(
            f"dependencies:\n  - python=3.12\n  - six\n  - pip\n  - pip:\n{lines}{more}"
        )

    return write


def versions(prefix):
    script = "import app, leaf, six; print(app.__version__, leaf.__version__, six.__version__)"
    return subprocess.run(
        [Path(prefix, "bin/python"), "-c", script], capture_output=True, text=True
    ).stdout.split()


def locked(name="dev.lock"):
    return list(map(str, locks.read(Path("locks", name)).pip_packages))


def test_the_same_environment_twice_and_the_second_time_offline(environment, index, forgeline, tmp_path):
    environment("app")
    assert forgeline("env", "create", "dev.yml", "-p", "first").status == 0
    assert locked() == ["app==1.0", "leaf==1.0"]
    assert "127.0.0.1" not in Path("locks/dev.lock").read_text()
    (tmp_path / "index").rename(tmp_path / "gone")
    assert forgeline("env", "create", "dev.yml", "-p", "second", "--locked", "--offline").status == 0
    assert versions("first") == versions("second") == ["1.0", "1.0", "1.17.0"]
    assert not forgeline("env", "create", "dev.yml", "-p", "second", "--format=json").json["changed"]


def test_an_export_asks_no_index_if_conda_is_set_to_offline(environment, index, forgeline, monkeypatch):
    environment("leaf")
    assert forgeline("env", "lock", "dev.yml").status == 0
    shutil.copytree("index", "mirror/uncached")
    monkeypatch.setenv("CONDA_OFFLINE", "true")
    with web_server(partial(Files, directory=Path("mirror").resolve())) as mirror:
        Path("dev.yml").write_text(Path("dev.yml").read_text().replace(index, f"{mirror}/uncached"))
        outcome = forgeline("env", "export", "dev.yml", "--to", "conda-lock")
    assert outcome.status != 0
    assert "network" in outcome.err


def test_relocking_keeps_versions_and_an_update_moves_them(environment, forgeline, tmp_path):
    environment("app")
    forgeline("env", "lock", "dev.yml")
    add_wheel(tmp_path / "index", "leaf", "2.0")
    Path("more.txt").write_text("leaf-win  # a comment\n")
    environment("app", "-r more.txt")
    assert "the pip requirement `leaf-win` is new" in forgeline("env", "lock", "dev.yml", "--check").out
    forgeline("env", "lock", "dev.yml")
    assert locked() == ["app==1.0", "leaf==1.0", "leaf-win==1.0"]
    assert "+ leaf==2.0 (pip)" in forgeline("env", "lock", "dev.yml", "--update").out


def test_replacing_a_conda_package_is_a_warning_and_can_be_undone(environment, forgeline):
    environment("six<1")
    assert forgeline("env", "lock", "dev.yml", "--format=json").rules == ["pip-replaces-conda"]
    assert [
        forgeline("env", "create", "dev.yml", "-p", "env", "--format=json").json["changed"] for _ in "12"
    ] == [True, False]
    assert Path("env/lib/python3.12/site-packages/six.py").read_text() == "__version__ = '0.9'"
    environment("app")
    forgeline("env", "create", "dev.yml", "-p", "env")
    assert versions("env") == ["1.0", "1.0", "1.17.0"]


def test_a_changed_file_is_refused(environment, forgeline, tmp_path):
    environment("leaf")
    forgeline("env", "lock", "dev.yml")
    add_wheel(tmp_path / "index", "leaf", "1.0", ["tampered; python_version < '3'"])
    outcome = forgeline("env", "create", "dev.yml")
    assert (outcome.status, "ash mismatch" in outcome.err) == (1, True)


def test_an_absent_package_is_named_and_nothing_is_written(environment, forgeline):
    environment("nowhere")
    outcome = forgeline("env", "lock", "dev.yml")
    assert (outcome.status, "nowhere was not found" in outcome.out, Path("locks").exists()) == (
        1,
        True,
        False,
    )


def test_a_repository_is_locked_by_commit_and_a_folder_by_its_path(environment, forgeline, write, tmp_path):
    for name in ("mine", "theirs"):
        add_wheel(tmp_path / "built", name, "1", ["leaf"])
        wheel = next((tmp_path / "built" / name).glob("*.whl"))
        backend = f"def build_wheel(to, *_):\n shutil.copy('{wheel}', to)\n return '{wheel.name}'"
        write({
            f"{name}/pyproject.toml": '[build-system]\nrequires=[]\nbuild-backend="b"\nbackend-path=["."]',
            f"{name}/b.py": f"import shutil\n{backend}\nbuild_editable = build_wheel\n",
        })  # fmt: skip
    git = "git init -q && git add . && git -c user.name=a -c user.email=a@example.org commit -qm a"
    commit = subprocess.check_output(
        f"{git} && git rev-parse HEAD", shell=True, cwd="theirs", text=True
    ).strip()
    environment("-e ./mine", f"git+file://{tmp_path}/theirs")
    assert forgeline("env", "create", "dev.yml").status == 0
    assert sorted(locked()) == ["-e ./mine", "leaf==1.0", f"theirs @ git+file://{tmp_path}/theirs@{commit}"]
    subprocess.run([".forgeline/envs/dev/bin/python", "-I", "-c", "import mine, theirs, leaf"], check=True)


def test_markers_are_those_of_the_locks_platform(environment, forgeline):
    environment("app", more="platforms: [linux-64, win-64]")
    assert forgeline("env", "lock", "dev.yml").status == 0
    assert set(locked("dev.win-64.lock")) - set(locked()) == {"leaf-win==1.0"}


@pytest.mark.parametrize(
    ("tool", "to", "file", "arguments", "prefix"),
    [
        ("pixi", "pixi", "pixi.toml", "install", ".pixi/envs/default"),
        ("micromamba", "conda-lock", "conda-lock.yml", "create -y -p ./env -f conda-lock.yml", "env"),
        pytest.param(
            "conda-lock",
            "conda-lock",
            "conda-lock.yml",
            "install -p ./env --conda micromamba",
            "env",
            marks=pytest.mark.full,
        ),
    ],
)
def test_other_tools_install_the_exports(
    environment, forgeline, conda_prefix, tmp_path, tool, to, file, arguments, prefix
):
    environment("app")
    assert forgeline("env", "export", "dev.yml", "--to", to, "-o", file).status == 0
    # Or pixi would download its table of PyPI names.
    Path(file).write_text(
        Path(file).read_text().replace("[workspace]\n", "[workspace]\nconda-pypi-map = {}\n")
    )
    path = [str(conda_prefix(name) / "bin") for name in (tool, "micromamba")]
    variables = {
        "HOME": str(tmp_path),
        "MAMBA_ROOT_PREFIX": str(tmp_path / "mamba"),
        "PATH": ":".join([*path, os.defpath]),
    }
    subprocess.run([tool, *arguments.split()], env=os.environ | variables, check=True)
    assert versions(prefix) == ["1.0", "1.0", "1.17.0"]
    installed = {path.stem for path in Path(prefix, "conda-meta").glob("*.json")}
    assert installed == set(map(str, locks.read(Path("locks/dev.lock")).packages))
