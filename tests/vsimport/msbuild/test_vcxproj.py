import pytest

from forgeline.errors import InputError
from forgeline.vsimport.msbuild import MSBuildEnvironment, VsWorkspace
from support.visual_studio import PROJECTS, items, properties, tool, vcxproj


@pytest.fixture
def evaluate(write):
    def call(body, files=None, **environment):
        root = write({"app/app.vcxproj": vcxproj(body), **(files or {})})
        [project] = VsWorkspace(
            root / "app/app.vcxproj", MSBuildEnvironment(**environment)
        ).requested_projects
        return project.configurations["Release|x64"]

    return call


def defines(settings):
    return list(settings["PreprocessorDefinitions"].entries)


def names(configuration):
    return [str(item.path.relative_to(configuration.folder)) for item in configuration.sources]


def test_all_properties_come_before_definitions_and_those_before_items(evaluate):
    found = evaluate(
        items("ClCompile", "$(Name).c")
        + tool("ClCompile", PreprocessorDefinitions="$(Name)")
        + properties(Name="early", Copy="$(Name)")
        + properties(Name="late")
    )
    assert found.properties["copy"].text == "early"
    assert names(found) == ["late.c"]
    assert defines(found.sources[0].metadata) == ["late"]


def test_global_properties_win_and_the_process_environment_is_not_read(evaluate, monkeypatch):
    monkeypatch.setenv("TOKEN", "secret")
    found = evaluate(properties(Mode="file", Seen="$(Mode)$(TOKEN)"), properties={"MODE": "global"})
    assert found.properties["Seen"].text == "global"


def test_metadata_inherits_and_each_entry_keeps_its_line(evaluate):
    found = evaluate(
        tool("ClCompile", PreprocessorDefinitions="A", ObjectFileName="%(Filename).o")
        + tool("ClCompile", PreprocessorDefinitions="B;%(ClCompile.PreprocessorDefinitions)")
        + '<ItemGroup><ClCompile Include="a.c" PreprocessorDefinitions="%(PreprocessorDefinitions);C" />\n'
        + '<ClCompile Include="b.c"><PreprocessorDefinitions>D</PreprocessorDefinitions></ClCompile>'
        + '<ClCompile Include="c.c"><ExcludedFromBuild Condition="$(Platform)==x64">True</ExcludedFromBuild>'
        + "</ClCompile></ItemGroup>"
    )
    a, b = (item.metadata for item in found.sources)
    assert (defines(a), defines(b), b["ObjectFileName"].text) == (["B", "A", "C"], ["D"], "b.o")
    assert [a["PreprocessorDefinitions"].origin(name).location.line for name in "ABC"] == [2, 3, 4]


def test_choose_takes_the_first_true_branch_only(evaluate):
    branches = [("false", "a"), ("true", "b"), ("true", "c")]
    whens = "".join(f'<When Condition="{test}">{properties(X=f"$(X){x}")}</When>' for test, x in branches)
    found = evaluate(f"<Choose>{whens}<Otherwise>{properties(X='d')}</Otherwise></Choose>")
    assert found.properties["X"].text == "b"


def test_wildcards_exclude_remove_update_and_item_lists(evaluate):
    found = evaluate(
        r"""<ItemGroup><Mine Include="SRC\**\*.C" Exclude="src\old\**" /><ClCompile Include="@(Mine)" />
        <ClCompile Remove="src\GONE.c" /><ClCompile Update="src\deep\*\*.c" Optimization="Disabled" />
        <ClCompile Include="@(Mine->'gen\%(Filename).cc')" Exclude="gen\gone.cc;gen\b.cc" /></ItemGroup>""",
        dict.fromkeys(["app/src/a.c", "app/src/gone.c", "app/src/deep/er/b.c", "app/src/old/c.c"], ""),
    )
    assert names(found) == ["src/a.c", "src/deep/er/b.c", "gen/a.cc"]
    assert [item.metadata["Optimization"].text for item in found.sources] == ["", "Disabled", ""]


def test_imports_are_computed_case_blind_and_read_once(evaluate):
    found = evaluate(
        r'<Import Project="..\Props\$(Configuration).PROPS" /><Import Project="..\props\*.props" />',
        {
            "Directory.Build.props": f"<Project>{properties(Trail='up')}</Project>",
            "Directory.Build.targets": f"<Project>{properties(Trail='$(Trail) end')}</Project>",
            "props/release.props": f"<Project>{properties(Trail='$(Trail) $(MSBuildThisFile)')}</Project>",
        },
    )
    assert found.properties["Trail"].text == "up release.props end"


def test_an_installed_library_exists_but_a_default_of_the_project_wins(evaluate):
    found = evaluate(
        """<PropertyGroup><Has Condition="Exists('$(A_PATH)\\include')">$(A_PATH)</Has>
        <B_PATH Condition="'$(B_PATH)' == ''">..\\b</B_PATH><C_PATH>C:\\c</C_PATH>
        <HasC Condition="Exists('$(C_PATH)\\lib')">yes</HasC>
        <Root Condition="Exists('$(Unset)\\usr')">yes</Root></PropertyGroup>""",
        is_installed=lambda name: name.endswith("_PATH"),
    )
    values = [found.properties[name].text for name in ("Has", "B_PATH", "HasC", "Root")]
    assert values == ["<A_PATH>", "..\\b", "yes", ""]


def test_a_lone_project_gets_the_folder_of_its_solution():
    workspace = VsWorkspace(PROJECTS / "ripple/tool/tool.vcxproj", MSBuildEnvironment())
    settings = workspace.requested_projects[0].configurations["Release_CpuOnly|x64"].tool("ClCompile")
    assert defines(settings) == ["NDEBUG", "CPUONLY", "WIN32", 'RIPPLE_VERSION="1.4"']


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_as_windows_saves_them(write, encoding):
    text = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>\n'
    text += vcxproj(items("ClCompile", "$(ProjectDir)Mes Données\\É.c"))
    root = write(
        {"a;b (x86)/p.vcxproj": text.replace("\n", "\r\n").encode(encoding), "a;b (x86)/mes données/é.c": ""}
    )
    [project] = VsWorkspace(root / "a;b (x86)/p.vcxproj", MSBuildEnvironment()).requested_projects
    [source] = project.configurations["Release|x64"].sources
    assert (source.path, source.location.line) == (root / "a;b (x86)/mes données/é.c", 3)


ENTITIES = (
    '<?xml version="1.0"?>\n<!DOCTYPE p [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]>\n<Project>&b;</Project>'
)
WIDE = (
    properties(A="x" * 1000)
    + properties(A="$(A)" * 1000)
    + properties(**{f"P{n}": "$(A)" for n in range(99)})
)


@pytest.mark.parametrize(
    ("body", "other", "cause", "location"),
    [
        ("\n<PropertyGroup><A></B></PropertyGroup>", "", "not well-formed", ("app.vcxproj", 3)),
        (
            '<Import Project="b.props" />',
            '<Project>\n<Import Project="B.props" /></Project>',
            "import cycle",
            ("b.props", 2),
        ),
        ('<Import Project="b.props" />', ENTITIES, "DOCTYPE", ("b.props", 2)),
        ('<Import Project="b.props" />', "<html />", "starts with <html>", ("b.props", 1)),
        ('<Import Project="gone.props" />', "", "does not exist", ("app.vcxproj", 2)),
        ('<PropertyGroup\n Condition="a b" />', "", "cannot be read", ("app.vcxproj", 2)),
        (properties(A="xx") + properties(A="$(A)$(A)") * 99, "", "grows beyond", ("app.vcxproj", 22)),
        (WIDE, "", "expands to more than", ("app.vcxproj", 4)),
        (
            items("A", "x") + items("A", ";".join(["@(A)"] * 1000)) * 3,
            "",
            "more than|grows beyond",
            ("app.vcxproj", 4),
        ),
    ],
    ids=["xml", "cycle", "entities", "root", "missing", "condition", "doubling", "many-values", "many-items"],
)
def test_bad_input_is_an_error_with_file_and_line(evaluate, body, other, cause, location):
    with pytest.raises(InputError, match=cause) as raised:
        evaluate(body, {"app/b.props": other})
    assert (raised.value.file.rpartition("/")[2], raised.value.line) == location
