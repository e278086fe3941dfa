"""`forgeline import` as a whole: what it prints, writes, and leaves alone."""

import re
import shutil

import pytest

from support.visual_studio import PROJECTS, items, properties, tool, vcxproj

RIPPLE = PROJECTS / "ripple/ripple.sln"


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_inspect_prints_the_model_and_writes_nothing(forgeline, tmp_path):
    done = forgeline(
        "import", RIPPLE, "--inspect", "-o", tmp_path / "out", "-p", "RippleVersion=2", "--format=json"
    )
    kinds = {project["name"]: project["kind"] for project in done.json["projects"]}
    assert kinds == {"core": "DynamicLibrary", "kernels": "StaticLibrary", "tool": "Application"}
    core = done.json["projects"][0]["configurations"]["Release_CpuOnly|x64"]
    assert core["sources"] == [str(RIPPLE.parent / "core" / name) for name in ("ripple.cpp", "wave.pb.cc")]
    assert core["defines"] == ["RIPPLE_EXPORTS", "NDEBUG", "CPUONLY", "WIN32", 'RIPPLE_VERSION="2"']
    assert core["include_dirs"] == ["<PROTOBUF_PATH>\\include", str(RIPPLE.parent / "core/include")]
    assert core["libraries"] == ["libprotobuf-lite.lib", "kernel32.lib"]
    assert not (tmp_path / "out").exists()
    assert "RIPPLE_EXPORTS" in forgeline("import", RIPPLE, "--inspect").out


def test_a_solution_becomes_cpu_and_cuda_variants(import_file):
    done = import_file(RIPPLE)
    variants = (done.folder / "recipe/conda_build_config.yaml").read_text()
    assert 'cuda_compiler_version:\n  - None\n  - "12.8"\n  - "13.0"\n' in variants
    assert (done.json["name"], done.json["version"]) == ("ripple", "1.4")
    assert "if(WITH_CUDA) add_library(kernels STATIC)" in done.cmake
    assert "if(NOT WITH_CUDA) target_compile_definitions(tool PRIVATE CPUONLY) endif()" in done.cmake
    assert all(name in done.recipe for name in ("libprotobuf", "lib/libripple.so", "include/ripple/ripple.h"))
    assert set(done.rules) == {"import-repair"}


def test_a_lone_project_brings_the_siblings_that_it_needs(import_file):
    done = import_file(PROJECTS / "ripple/tool/tool.vcxproj")
    assert [project["name"] for project in done.json["projects"]] == ["tool", "core", "kernels"]


def test_cuda_none_keeps_only_the_cpu_build(import_file):
    done = import_file(RIPPLE, "--cuda", "none")
    assert "CUDA" not in done.cmake
    assert "cuda" not in done.recipe


@pytest.mark.parametrize("project", [RIPPLE, PROJECTS / "antique/antique.vcproj"], ids=["sln", "vcproj"])
def test_every_line_that_sets_something_is_in_the_report(import_file, project):
    done = import_file(project)
    reported = {(entry["file"].rpartition("/")[2], entry["line"]) for entry in done.json["settings"]}
    setting = re.compile(r"</\w+>(?<!^)$|Include=|<Import |RelativePath=\"[^\"]*\.cu?\"|^(?!Name)\w+=")
    lines = [
        (path.name, number)
        for path in project.parent.rglob("*.*pro[jp]*")
        for number, line in enumerate(map(str.strip, path.read_text().split("\n")), 1)
        if setting.search(line) and not line.startswith("</")
    ]
    assert len(lines) > 10
    assert [line for line in lines if line not in reported] == []
    report = (done.folder / "import-report.md").read_text()
    assert all(f"{name}:{number} |" in report for name, number in lines)


def test_the_users_tree_is_not_changed_and_no_command_runs(import_file, write, tmp_path):
    body = tool("PreBuildEvent", Command=f"touch {tmp_path}/ran\ncopy a.in a.h") + items("ClCompile", "a.c")
    body += f'<Target Name="T"><Exec Command="touch {tmp_path}/ran" /></Target>'
    root = write({"app/a.vcxproj": vcxproj(body), "app/a.c": "", "app/a.in": ""}) / "app"
    before = snapshot(root)
    done = import_file(root / "a.vcxproj")
    assert snapshot(root) == before
    assert not (tmp_path / "ran").exists()
    assert done.rules == ["untranslated-setting"] * 2


def test_nothing_is_overwritten_without_force(forgeline, tmp_path):
    root = shutil.copytree(RIPPLE.parent, tmp_path / "ripple")
    (root / "CMakeLists.txt").write_text("mine")
    before = snapshot(root)
    done = forgeline("import", root / "ripple.sln", "-o", root)
    assert (done.status, snapshot(root)) == (2, before)
    assert "would overwrite CMakeLists.txt" in done.err


def test_the_same_input_gives_the_same_files(import_file):
    assert snapshot(import_file(RIPPLE).folder) == snapshot(import_file(RIPPLE).folder)


def test_the_report_escapes_markdown(import_body):
    done = import_body(properties(Odd="&lt;script&gt;|[a](b)\n# c"))
    assert r"| \<script>\|\[a](b) # c |" in (done.folder / "import-report.md").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([RIPPLE], "-o DIR"),
        (["gone.sln", "--inspect"], "does not exist"),
        ([__file__, "--inspect"], "is not a .sln"),
        ([RIPPLE, "--inspect", "-p", "novalue"], "NAME=VALUE"),
        ([RIPPLE, "--inspect", "--with", "nosuch"], "not a known library"),
        ([RIPPLE, "--inspect", "--with", "zlb"], "Did you mean zlib?"),
        ([RIPPLE, "--inspect", "-p", "Platform=Win32"], "leave Platform out"),
        ([RIPPLE, "--inspect", "--with", "zlib", "--without", "ZLIB_PATH"], "both"),
        ([RIPPLE, "-o", "out", "--configuration", "Fast"], "Choose from Debug, Release, Release_CpuOnly"),
        ([RIPPLE, "-o", "out", "--name", "My App"], "not a conda package name"),
        (
            [PROJECTS / "antique/antique.vcproj", "-o", "out", "--without", "cuda"],
            "no configuration without CUDA",
        ),
    ],
)
def test_bad_usage(forgeline, monkeypatch, tmp_path, options, cause):
    monkeypatch.chdir(tmp_path)
    done = forgeline("import", *options)
    assert (done.status, list(tmp_path.iterdir())) == (2, [])
    assert cause in done.err


def test_the_error_for_a_folder_lists_its_projects(forgeline, write):
    folder = write({"app/a.sln": "", "app/b.VCXPROJ": "", "app/b.cpp": ""}) / "app"
    outcome = forgeline("import", folder, "--inspect", "--format=json")
    assert (outcome.status, outcome.json["findings"][0]["fix"]) == (2, "Name a file in it: a.sln, b.VCXPROJ.")


SOLUTION = 'Microsoft Visual Studio Solution File\nProject("{A}") = "a", "%s", "{B}"\n'
IMPORT = '<Import Project="b.props" />'
SHEETS = (
    '<VisualStudioProject><Configuration Name="R|x64" InheritedPropertySheets="%s" /></VisualStudioProject>'
)


@pytest.mark.parametrize(
    ("name", "files", "place", "fix"),
    [
        ("aa.sln", {"a.sln": ""}, "aa.sln", "Name a file beside it: a.sln."),
        ("gone/a.sln", {}, "gone/a.sln", "Give the path of a .sln"),
        ("a.slnx", {"a.slnx": "", "a.vcxproj": ""}, "a.slnx", "Name a file beside it: a.vcxproj."),
        ("a.sln", {"a.sln": ""}, "a.sln:1", "import one of its .vcxproj files"),
        ("a.sln", {"a.sln": SOLUTION[:50]}, "a.sln:2", "Write it as Project("),
        ("a.sln", {"a.sln": SOLUTION % "sub\\a.vcxproj"}, "a.sln", "it looks for sub/a.vcxproj"),
        ("a.sln", {"a.sln": SOLUTION % "a.csproj"}, "a.sln", "that has C++ projects"),
        ("a.vcxproj", {"a.vcxproj": vcxproj()[:-5]}, "a.vcxproj:2", "Correct the XML"),
        ("a.vcxproj", {"a.vcxproj": "<VisualStudioProject />"}, "a.vcxproj:1", "its extension"),
        ("a.vcxproj", {"a.vcxproj": "<Project />"}, "a.vcxproj:1", "Name a C++ project"),
        ("a.vcxproj", {"a.vcxproj": vcxproj(properties(A="$(1 2)"))}, "a.vcxproj:2", "-p NAME=VALUE"),
        (
            "a.vcxproj",
            {"a.vcxproj": vcxproj(IMPORT), "b.props": f"<Project>{IMPORT}</Project>"},
            "b.props:1",
            "Remove this <Import>",
        ),
        ("a.vcxproj", {"a.vcxproj": vcxproj(items("ClCompile", "a.c"))}, "a.vcxproj", "a.c at a.vcxproj:2"),
        ("a.vcxproj", {"a.vcxproj": vcxproj()}, "a.vcxproj", "--inspect lists them"),
        ("a.vcxproj", {"a.vcxproj": vcxproj(configurations=["UWP|x64"])}, "a.vcxproj", "Add a desktop"),
        ("a.vcproj", {"a.vcproj": "<VisualStudioProject />"}, "a.vcproj:1", "Add one"),
        ("a.vcproj", {"a.vcproj": SHEETS % "s.vsprops"}, "a.vcproj:1", "Restore the file"),
        ("a.vcproj", {"a.vcproj": SHEETS % "a.vcproj"}, "a.vcproj:1", "out of InheritedPropertySheets"),
    ],
)
def test_bad_input_names_its_place_and_what_to_do(forgeline, write, monkeypatch, name, files, place, fix):
    monkeypatch.chdir(write(files))
    done = forgeline("import", name, "-o", "out")
    assert done.status == 2
    assert f"at: {place}\n" in done.err
    assert fix in done.err


@pytest.mark.parametrize(
    ("marker", "is_taken"), [(".git/HEAD", True), ("app/.git/HEAD", False), ("README", False)]
)
def test_a_licence_above_the_sources_counts_only_in_their_repository(import_body, write, marker, is_taken):
    write({"LICENSE": "MIT License", marker: ""})
    assert ("license: MIT" in import_body("").recipe) == is_taken
