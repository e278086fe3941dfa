"""Imported projects, built by real compilers."""

import os
import subprocess
from xml.sax.saxutils import escape

import pytest

from support.visual_studio import CUDA, PROJECTS, items, tool, vcxproj

pytestmark = pytest.mark.real

RIPPLE, ANTIQUE = PROJECTS / "ripple/ripple.sln", PROJECTS / "antique/antique.vcproj"


def run(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def build(conda_prefix, tmp_path):
    """Build and install with CMake alone, and return the prefix."""
    tools = conda_prefix("cuda-nvcc=12.8", "gxx=14", "cmake", "ninja", "libprotobuf=6.33.5", "zlib")
    environment = {
        **os.environ,
        "PATH": f"{tools}/bin:{os.environ['PATH']}",
        "LDFLAGS": f"-Wl,-rpath,{tools}/lib",
    }

    def call(imported, *settings):
        folder, prefix = tmp_path / "build", tmp_path / "prefix"
        places = (
            f"-DCMAKE_PREFIX_PATH={tools}",
            f"-DCMAKE_INSTALL_PREFIX={prefix}",
            "-DCMAKE_INSTALL_LIBDIR=lib",
        )
        run("cmake", "-GNinja", "-S", imported.folder, "-B", folder, *places, *settings, env=environment)
        run("cmake", "--build", folder, "--target", "install", "-j2", env=environment)
        return prefix

    return call


def test_the_solution_in_its_cpu_configuration(import_file, build):
    prefix = build(import_file(RIPPLE), "-DWITH_CUDA=OFF")
    assert run(prefix / "bin/ripple-tool") == "1.4 cpu 42\n"
    assert not (prefix / "lib/libkernels.a").exists()


def test_the_vcproj_with_its_rules_file(import_file, build):
    prefix = build(import_file(ANTIQUE))
    assert run(prefix / "bin/antique64") == "steps 3\n"
    ptx = (prefix / "share/antique/loaded.ptx").read_text()
    assert ".target sm_50" in ptx
    assert "21000" in ptx


@pytest.mark.parametrize(
    ("project", "variant", "builder", "sass"),
    [
        (RIPPLE, "cuda12.8", "rattler-build", {"sm_50"}),
        pytest.param(RIPPLE, "cpu", "conda-build", set(), marks=pytest.mark.full),
        pytest.param(ANTIQUE, "cuda13.0", "rattler-build", {"sm_75"}, marks=pytest.mark.full),
    ],
    ids=["sln-cuda", "sln-cpu", "vcproj"],
)
def test_packages_build_and_pass_audit(import_file, forgeline, tmp_path, project, variant, builder, sass):
    folder = import_file(project, "--builder", builder).folder
    built = forgeline(
        "build", folder, "--only", variant, "--output-dir", tmp_path / "channel", "--format=json"
    )
    assert built.status == 0, built.out
    [result] = (result for result in built.json["results"] if result["id"] == variant)
    audited = forgeline("audit", *result["packages"], "--format=json")
    assert audited.status == 0, audited.out
    assert {arch for binary in audited.json["packages"][0]["binaries"] for arch in binary["sass"]} == sass


AWKWARD = ["two words", "a;b", "a,b>c", "$<1:x> ${HOME} $(HOME) @text@", "[[ #'`", "é"]
MAIN = r"""
#include <pthread.h>
#include <stdio.h>
#include "SUB\Api.h"
#include "../Mon Projet/sub/UP.h"
#include "version.h"
int main(void) {
  printf("%s\n", TEXT0 "|" TEXT1 "|" TEXT2 "|" TEXT3 "|" TEXT4 "|" TEXT5);
  printf("%d %d %d %d %d %d\n", TWICE(2), own(), UP, VERSION, BUNDLED, FORCED);
}
"""


def test_repairs_and_awkward_text_survive_a_build(import_file, build, write):
    def literal(text):
        return escape(text.replace("$", "%24").replace(";", "%3B").replace("@", "%40"))

    macros = ";".join(f'TEXT{number}="{literal(text)}"' for number, text in enumerate(AWKWARD))
    body = (
        CUDA
        + tool(
            "ClCompile",
            PreprocessorDefinitions=f"{macros};TWICE(x)=2*x;API_EXPORTS",
            ForcedIncludeFiles="forced.h",
        )
        + tool("ClCompile", AdditionalIncludeDirectories="Ports")
        + tool("PreBuildEvent", Command='copy /Y "$(ProjectDir)version.in" version.h &gt; nul')
        + tool("PostBuildEvent", Command='xcopy /y /s Data "$(OutDir)data\\"')
        + items("ClCompile", "MAIN.C", "dllmain.cpp", "gone.c")
        + items("CudaCompile", "k.cu")
        + '<ItemGroup><ClCompile Include="own $1.txt" CompileAs="CompileAsC"'
        + ' PreprocessorDefinitions="OWN=5&gt;4" />'
        + "</ItemGroup>"
    )
    files = {
        "café & co.vcxproj": vcxproj(body),
        "main.c": MAIN,
        "k.cu": '#include <pthread.h>\n#include "sub/api.h"\n'
        "static_assert(sizeof TEXT2 == 6 && sizeof TEXT0 == 10);",
        "own $1.txt": "__declspec(dllexport) int own(void) { return OWN; }",
        "dllmain.cpp": "#include <windows.h>\nBOOL APIENTRY DllMain() { return TRUE; }",
        "sub/api.h": "#ifdef API_EXPORTS\n#define API __declspec(dllexport)\n#else\n"
        "#define API __declspec(dllimport)\n#endif\nAPI int own(void);\n#include <extra.h>",
        "sub/up.h": "#define UP 6",
        "forced.h": "#define FORCED 9",
        "version.in": "#define VERSION 7",
        "ports/pthread.h": "#error the Windows port",
        "ports/extra.h": "#define BUNDLED 8",
        "data/deep/table.txt": "",
    }
    root = write({f"mon projet/{name}": text for name, text in files.items()}) / "mon projet"
    prefix = build(import_file(root / "café & co.vcxproj"))
    assert run(prefix / "bin/café _ co").split("\n") == ["|".join(AWKWARD), "4 1 6 7 8 9", ""]
    assert (prefix / "share/cafe-co/data/deep/table.txt").exists()
    assert not (root / "version.h").exists()
