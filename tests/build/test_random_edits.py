"""After any edit, the channel must be what the plain builder makes from nothing."""

import hashlib
import io
import os
import random
import shutil
import subprocess
import tarfile
from collections import Counter
from pathlib import Path

import pytest
from conda_package_streaming.package_streaming import stream_conda_component

from forgeline.build.record import read_record
from forgeline.builders import tools

pytestmark = pytest.mark.real

# Each output writes down all that it can see.
CORE = r"""
mkdir -p $PREFIX/include
{
  find local archive cloned -name .git -prune -o \( -type f -printf '%p %m ' -exec cat {} \; \) \
    -o -type l -printf '%p %l\n' -o -type d -empty -print | sort
  cat "$RECIPE_DIR"/{data,linked-file,linked-folder/*} $RECIPE_DIR/../named.txt ABSOLUTE
  cat "$(dirname "$RECIPE_DIR")"/computed/*
  stat -c %a "$RECIPE_DIR/data"
  bash "$RECIPE_DIR/helper.sh"
  echo "$WORD"
} > $PREFIX/include/core.h
"""
USER = "cat $PREFIX/include/core.h $PREFIX/share/lib.txt > $PREFIX/user.txt"
RECIPE_YAML = """\
recipe: {name: split, version: "1.0"}
outputs:
  - package: {name: core}
    source:
      - {path: ../src, target_directory: local, patches: [fix.patch]}
      - {url: "file://ARCHIVE", sha256: CHECKSUM, target_directory: archive}
      - {git: "file://REPOSITORY", REVISION, target_directory: cloned}
    build:
      script: {file: core.sh, env: {WORD: "${{ env.get('WORD') }}"}}
  - package: {name: user}
    build: {string: "${{ flavour }}_0", script: 'USER; echo ${{ flavour }} >> $PREFIX/user.txt'}
    requirements: {host: [core, lib], run: [core]}
"""
META_YAML = """\
package: {name: split, version: "1.0"}
source:
  - {path: ../src, folder: local, patches: [fix.patch]}
  - {url: "file://ARCHIVE", sha256: CHECKSUM, folder: archive}
  - {git_url: "file://REPOSITORY", REVISION, folder: cloned}
outputs:
  - name: core
    script: core.sh
    build: {string: "0", script_env: [WORD]}
  - name: user
    build: {string: "{{ flavour }}_0", script: 'USER; echo {{ flavour }} >> $PREFIX/user.txt'}
    requirements: {host: [core, lib], run: [core]}
"""
PATCH = "--- a/patched.txt\n+++ b/patched.txt\n@@ -1 +1 @@\n-before\n+{}\n"


class Project:
    """Each method named `edit_...` makes one kind of change."""

    def __init__(self, tiny, builder, pick, monkeypatch):
        self.tiny, self.root, self.builder, self.pick, self.monkeypatch = (
            tiny,
            tiny.root,
            builder,
            pick,
            monkeypatch,
        )
        self.outside, self.revision, self.checksum, self.version = tiny.root.parent / "outside", "main", "", 1
        shutil.rmtree(self.root)
        self.outside.mkdir()
        for name in (
            "src/patched.txt",
            "src/d/a.txt",
            "src/d/b.o",
            "src/c.txt",
            "linked/a",
            "other/a",
            "recipe/data",
        ):
            tiny.write(name, "before\n")
        self.git(self.root, "init")
        self.git(self.outside, "init", "-b", "main", "repository")
        (self.root / "recipe/linked-file").symlink_to("../linked.txt")
        for edit in self.edits:
            if edit != "edit_revision":
                getattr(self, edit)()
        self.write_recipe()

    @property
    def edits(self):
        return [name for name in vars(Project) if name.startswith("edit_")]

    def word(self):
        return f"{self.pick.getrandbits(32):08x}\n"

    def git(self, folder, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)

    def write_recipe(self):
        is_yaml = self.builder == "rattler-build"
        key = "git_rev" if not is_yaml else "branch" if self.revision == "main" else "tag"
        values = {
            "ARCHIVE": self.outside / f"{self.checksum}.tar.gz",
            "CHECKSUM": f'"{self.checksum}"',
            "USER": USER,
        }
        values |= {"REPOSITORY": self.outside / "repository", "REVISION": f"{key}: {self.revision}"}
        text = RECIPE_YAML if is_yaml else META_YAML
        for name, value in values.items():
            text = text.replace(name, str(value))
        self.tiny.write(f"recipe/{'recipe' if is_yaml else 'meta'}.yaml", text)

    def edit_source_content(self):
        """With the same size and time stamp."""
        path = self.root / self.pick.choice(["src/d/a.txt", "src/d/b.o", "src/c.txt"])
        before = path.stat()
        path.write_text(self.word())
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def edit_source_entries(self):
        path = self.root / "src" / self.pick.choice(["new", "d/new.txt", ".hidden"])
        if os.path.lexists(path):
            path.rmdir() if path.is_dir() else path.unlink()
        else:
            self.pick.choice([path.mkdir, path.touch, lambda: path.symlink_to(self.word().strip())])()

    def edit_mode(self):
        path = self.root / self.pick.choice(["src/c.txt", "recipe/data"])
        path.chmod(self.pick.choice([0o644, 0o755, 0o600, 0o664]))

    def edit_gitignore(self):
        texts = [b"*.o\n", b"*\n!*/\n!*.txt\n", b"d\\\r\n", "c.txt\r\n".encode("utf-16"), b"d/\n", b""]
        (self.root / "src/.gitignore").write_bytes(
            b"# odd\n" * self.pick.randrange(2) + self.pick.choice(texts) + b"\n"
        )

    def edit_recipe_file(self):
        self.tiny.write("recipe/.gitignore", self.pick.choice(["", "data\n"]))
        self.tiny.write("recipe/data", self.word())

    def edit_script(self):
        last = f"echo {self.word().strip()} >> $PREFIX/include/core.h\n"
        self.tiny.write("recipe/core.sh", CORE.replace("ABSOLUTE", str(self.outside / "absolute")) + last)

    def edit_helper(self):
        self.tiny.write("recipe/helper.sh", f"echo {self.word()}")

    def edit_patch(self):
        self.tiny.write("recipe/fix.patch", PATCH.format(self.word().strip()))

    def edit_linked_file(self):
        self.tiny.write("linked.txt", self.word())

    def edit_link(self):
        (self.root / "recipe/linked-folder").unlink(missing_ok=True)
        (self.root / "recipe/linked-folder").symlink_to(
            self.pick.choice(["../linked", "../other", self.root / "linked"])
        )

    def edit_linked_folder(self):
        self.tiny.write(f"recipe/linked-folder/{self.pick.choice('ab')}", self.word())

    def edit_named_file(self):
        self.tiny.write("named.txt", self.word())

    def edit_computed_path(self):
        self.tiny.write(f"computed/{self.pick.choice('ab')}", self.word())

    def edit_absolute_path(self):
        (self.outside / "absolute").write_text(self.word())

    def edit_variable(self):
        self.monkeypatch.setenv("WORD", self.word().strip())

    def edit_archive(self):
        data, member = io.BytesIO(), tarfile.TarInfo("top/file")
        member.size = 9
        with tarfile.open(fileobj=data, mode="w:gz") as archive:
            archive.addfile(member, io.BytesIO(self.word().encode()))
        self.checksum = hashlib.sha256(data.getvalue()).hexdigest()
        (self.outside / f"{self.checksum}.tar.gz").write_bytes(data.getvalue())
        self.write_recipe()

    def edit_repository(self):
        repository = self.outside / "repository"
        (repository / "file").write_text(self.word())
        self.git(repository, "add", "file")
        self.git(repository, "commit", "-m", "next")
        if not (repository / ".git/refs/tags/v1").exists() or self.pick.random() < 0.6:
            self.git(repository, "tag", "--force", "v1")

    def edit_revision(self):
        self.revision = "v1" if self.revision == "main" else "main"
        self.write_recipe()

    def edit_dependency(self):
        self.version += 1
        self.tiny.release("lib", f"1.{self.version}")

    def edit_pins(self):
        self.tiny.write("recipe/conda_build_config.yaml", f"flavour:\n  - {self.pick.choice('ab')}\n")

    def edit_nothing_that_counts(self):
        self.tiny.write("README.md", self.word())

    def build_from_nothing(self):
        folder = self.root.parent / "plain"
        shutil.rmtree(folder, ignore_errors=True)
        channel = f"file://{self.tiny.upstream}"
        argv = {
            "rattler-build": ["build", "-r", "recipe", "--output-dir", folder, "-c", channel],
            "conda-build": ["recipe", "--croot", folder, "--override-channels", "-c", channel, "--no-test"],
        }[self.builder]
        done = subprocess.run(
            [tools.executable(self.builder), *argv],
            cwd=self.root,
            capture_output=True,
            text=True,
            errors="replace",
        )
        assert done.returncode == 0, done.stderr[-3000:]
        return {package.name: content(package) for package in folder.glob("*/*.conda")}


def content(package):
    members = stream_conda_component(package, component="pkg")
    return {
        m.name: (m.mode, tar.extractfile(m).read()) for tar, m in members if not m.name.startswith("info/")
    }


def test_an_output_whose_script_changed_still_depends_on_what_it_also_reads(tiny, monkeypatch):
    project = Project(tiny, "rattler-build", random.Random(0), monkeypatch)
    for edit in (project.edit_nothing_that_counts, project.edit_script, project.edit_computed_path):
        edit()
        [result] = tiny.build().json["results"]
    assert {
        Path(path).name: content(Path(path)) for path in result["packages"]
    } == project.build_from_nothing()


@pytest.mark.parametrize(
    ("builder", "steps"),
    [
        ("rattler-build", 6),
        ("conda-build", 1),
        pytest.param("rattler-build", 258, marks=pytest.mark.full),
        pytest.param("conda-build", 42, marks=pytest.mark.full),
    ],
)
def test_the_channel_follows_every_edit(conda_build, tiny, monkeypatch, builder, steps):
    monkeypatch.setenv("FORGELINE_CONDA_BUILD", str(conda_build))
    pick = random.Random(steps)
    project = Project(tiny, builder, pick, monkeypatch)
    assert tiny.build().status == 0
    edits, statuses = [], Counter()
    for step in range(steps):
        edits = edits or pick.sample(project.edits, k=len(project.edits))  # each kind comes in turn
        getattr(project, edit := edits.pop())()
        outcome = tiny.build()
        assert outcome.status == 0, (step, edit, outcome.json["findings"])
        [result] = outcome.json["results"]
        packages = [Path(path) for path in result["packages"]]
        assert {package.name: content(package) for package in packages} == project.build_from_nothing(), (
            step,
            edit,
        )
        assert all(read_record(package).inputs.is_certain for package in packages), (step, edit)
        assert result["status"] == "cached" or edit != "edit_nothing_that_counts", (step, result["reasons"])
        statuses[result["status"]] += 1
    assert statuses["built"] >= steps // 2
