import pytest

from forgeline.errors import InputError
from forgeline.vsimport.msbuild import MSBuildEnvironment, VsWorkspace
from forgeline.vsimport.msbuild.command_lines import split_command
from support.visual_studio import PROJECTS

PROJECT = (PROJECTS / "antique/antique.vcproj").read_text()
RULES = (PROJECTS / "antique/nvcc.rules").read_text()


@pytest.fixture
def evaluate(write):
    def call(project=PROJECT, rules=RULES, **files):
        root = write({"a.vcproj": project, "nvcc.rules": rules, **files})
        return (
            VsWorkspace(root / "a.vcproj", MSBuildEnvironment())
            .requested_projects[0]
            .configurations["Release|x64"]
        )

    return call


def command(configuration, name):
    [item] = (item for item in configuration.items if item.path.name == name)
    return split_command(item.metadata["Command"].text, configuration.folder)


def test_the_rules_file_gives_the_command_line(evaluate, tmp_path):
    assert command(evaluate(), "loaded.cu")[1:] == [
        *("-ccbin", "<VCInstallDir>\\bin", "-DSCALE=7", "-DSTEP=3", "-maxregcount", "32", "-use_fast_math"),
        *(
            "-arch",
            "sm_13",
            "-ptx",
            "-o",
            "data\\loaded.ptx",
            "-Xcompiler",
            "/EHsc /MT",
            str(tmp_path / "loaded.cu"),
        ),
    ]


def test_the_same_number_means_what_each_dialect_says(evaluate):
    dialect = RULES.replace("sm_13", "sm_21").replace("[AllOptions]", "[chip] -DRAW=[$Chip]")
    assert command(evaluate(rules=dialect), "step.cu")[1:-1] == ["-arch", "sm_21", "-DRAW=1"]


def test_settings_get_msbuilds_names_and_their_own_lines(evaluate):
    found = evaluate()
    optimization = found.tool("ClCompile")["Optimization"]
    assert (found.kind, optimization.text) == ("Application", "MaxSpeed")
    assert "Optimization=" in PROJECT.split("\n")[optimization.location.line - 1]
    assert found.linker["AdditionalDependencies"].entries == ("cudart.lib", "user32.lib")
    assert found.properties["TargetName"].text == "antique64"


@pytest.mark.parametrize(("own", "entries"), [("OWN", ("OWN", "LEVEL=4")), ("OWN;$(NoInherit)", ("OWN",))])
def test_property_sheets_are_inherited(evaluate, own, entries):
    sheet = """<VisualStudioPropertySheet Name="s"><UserMacro Name="Level" Value="4" />
        <Tool Name="VCCLCompilerTool" PreprocessorDefinitions="LEVEL=$(Level)" />
        </VisualStudioPropertySheet>"""
    project = PROJECT.replace(
        'Name="Release|x64"\n', 'Name="Release|x64" InheritedPropertySheets="S.vsprops"\n'
    )
    found = evaluate(project.replace(r"WIN32,GREETING=\&quot;steps\&quot;", own), **{"s.vsprops": sheet})
    assert found.tool("ClCompile")["PreprocessorDefinitions"].entries == entries


@pytest.mark.parametrize(
    ("project", "rules", "cause"),
    [
        (PROJECT.replace('Chip="1"', 'Chip="9"'), RULES, "a.vcproj:16: nvcc.rules has no choice 9 for Chip"),
        (PROJECT.replace("NVCC.rules", "gone.rules"), RULES, "a.vcproj:4: the rules file .* is missing"),
        (PROJECT, RULES.replace("$(VCInstallDir)bin", "[Host][Host]"), "nvcc.rules:6: .* circle"),
        (PROJECT.replace('ConfigurationType="1"\n', 'OutputDirectory="$(OutDir)x"\n'), RULES, "circle"),
    ],
    ids=["choice", "missing-rules", "rule-cycle", "macro-cycle"],
)
def test_bad_input(evaluate, project, rules, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(project, rules)
