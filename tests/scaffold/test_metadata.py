import subprocess

import pytest

from forgeline.scaffold.detect.metadata import as_version
from forgeline.scaffold.licenses import find_license_files, identify_license
from support.detection import detect, findings

MIT, APACHE = "MIT License\n", "Apache License\nVersion 2.0\n"
BSD = "Redistribution and use in source and binary forms is permitted.\n"
BARE = {"CMakeLists.txt": "project(demo C)\n"}


def git(folder, *commands):
    for command in commands:
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        subprocess.run(["git", *identity, *command.split()], cwd=folder, check=True, capture_output=True)


@pytest.mark.parametrize(
    ("files", "expression"),
    [
        ({"LICENSE": BSD + "Bundled: " + "x " * 500 + APACHE + "endorse or promote"}, "BSD-2-Clause"),
        ({"LICENSE-3RD-PARTY": APACHE, "LICENSE.zlib": APACHE, "LICENSE.txt": MIT}, "MIT"),
        ({"LICENSE-MIT": MIT, "LICENSE-APACHE": APACHE}, "Apache-2.0 OR MIT"),
        (
            {
                "COPYING": "GNU GENERAL PUBLIC LICENSE Version 3",
                "COPYING.LESSER": "GNU LESSER GENERAL PUBLIC LICENSE Version 3",
            },
            "LGPL-3.0-only",
        ),
        ({"LICENSE": "SPDX-License-Identifier: GPL-2.0-or-later\n" + MIT}, "GPL-2.0-or-later"),
        ({"LICENSE": "All rights reserved.", "third_party/LICENSE": MIT}, ""),
    ],
)
def test_the_licence_is_the_projects_own(write, files, expression):
    assert identify_license(find_license_files(write(files))) == expression


def test_a_project_in_a_subfolder_gets_the_licence_above_it(write):
    root = write({"src/CMakeLists.txt": "project(demo C)", "LICENSE": MIT, ".git/HEAD": ""})
    above, inside = detect(root).project, detect(root / "src").project
    assert (above.license_files, "-S ./src " in above.script.commands) == (("LICENSE",), True)
    assert (inside.license, inside.license_files) == ("MIT", ("_licenses/LICENSE",))
    assert [(source.path, source.target) for source in inside.sources] == [
        (".", ""),
        ("../LICENSE", "_licenses"),
    ]


def test_a_project_that_reaches_above_its_folder_gets_the_repository_as_its_source(write):
    root = write({"lib/CMakeLists.txt": "project(demo C)\nadd_library(demo ../common/a.c)", ".git/HEAD": ""})
    project = detect(root / "lib").project
    assert (project.sources[0].path, "-S ./lib " in project.script.commands) == ("..", True)


def test_a_version_that_is_not_stated_is_guessed_and_said_to_be(write):
    root = write(BARE)
    git(root, "init", "add .", "commit -m a", "tag v1.4.0-RC1", "commit --allow-empty -m b", "tag nightly")
    found = detect(root)
    assert (found.project.version, "git tag" in findings(found, "guessed-metadata")[0].message) == (
        "1.4.0rc1",
        True,
    )
    assert detect(write({"VERSION": "3.10\r\n"})).project.version == "3.10"
    found = detect(root, name="other", version="9")
    assert (found.project.name, found.project.version, findings(found, "guessed-metadata")) == (
        "other",
        "9",
        [],
    )


@pytest.mark.parametrize(
    ("text", "version"), [("1.2.3+g12ab", "1.2.3"), ("2024-01-05", "2024.01.05"), ("next", "")]
)
def test_versions_are_spelt_as_conda_needs(text, version):
    assert as_version(text) == version


def test_empty_submodules_are_reported_and_the_workflow_checks_them_out(write, forgeline):
    listing = '[submodule "a"]\n\tpath = deps/a\n[submodule "b"]\n\tpath = deps/b c\n'
    root = write({**BARE, ".gitmodules": listing, "deps/a/a.h": ""})
    (root / "deps/b c").mkdir()
    found = forgeline("init", root, "--no-configure", "--format", "json").json["findings"]
    assert [(f["message"], f["line"]) for f in found if f["rule"] == "empty-submodule"] == [
        ("the submodule deps/b c is empty", 4)
    ]
    assert "submodules: recursive" in (root / ".github/workflows/forgeline.yml").read_text()
