"""Compare our evaluation with that of real MSBuild, from conda-forge's dotnet-sdk."""

import json
import subprocess
from xml.sax.saxutils import escape, quoteattr

import pytest

from forgeline.vsimport.msbuild import MSBuildEnvironment, VsWorkspace
from support.msbuild_cases import CONDITIONS, EXPRESSIONS, KNOWN
from support.visual_studio import properties

pytestmark = [pytest.mark.real, pytest.mark.full]

ITEMS = """
<ItemGroup>
  <ProjectConfiguration Include="Release|x64" />
  <Mine Include="src/**/*.c;$(List)" Exclude="src/old/**" Own="%(Filename)" />
  <ClCompile Include="@(Mine)"><Macros>%(Macros);FILE</Macros></ClCompile>
  <ClCompile Include="@(Mine->'gen/%(Filename).cc')" />
  <ClCompile Remove="gen/b.cc" />
  <ClCompile Update="src/deep/*.c" Macros="UPDATED" />
</ItemGroup>
<ItemDefinitionGroup><ClCompile><Macros>A;%(Macros)</Macros></ClCompile></ItemDefinitionGroup>
<ItemDefinitionGroup><ClCompile><Macros>%(ClCompile.Macros)$(Late)</Macros></ClCompile></ItemDefinitionGroup>
<PropertyGroup><Late>LATE</Late></PropertyGroup>
"""


def test_msbuild_agrees(conda_prefix, write):
    expected = {f"E{number}": value for number, (_, value) in enumerate(EXPRESSIONS)}
    expected |= {f"C{number}": "yes" * value for number, (_, value) in enumerate(CONDITIONS)}
    cases = [f"<E{number}>{escape(text)}</E{number}>" for number, (text, _) in enumerate(EXPRESSIONS)]
    cases += [f"<C{n} Condition={quoteattr(text)}>yes</C{n}>" for n, (text, _) in enumerate(CONDITIONS)]
    text = f"<Project>{properties(**KNOWN)}<PropertyGroup>{''.join(cases)}</PropertyGroup>{ITEMS}</Project>"
    root = write({"p.vcxproj": text, **dict.fromkeys(["here", "src/a.c", "src/deep/b.c", "src/old/c.c"], "")})

    prefix = conda_prefix("dotnet-sdk")
    command = [prefix / "lib/dotnet/dotnet", "msbuild", root / "p.vcxproj", "-getItem:ClCompile"]
    quiet = ("DOTNET_CLI_TELEMETRY_OPTOUT", "DOTNET_NOLOGO", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT")
    done = subprocess.run(
        [*command, f"-getProperty:{','.join(expected)}"],
        env={"HOME": str(root), **dict.fromkeys(quiet, "1")},
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    theirs = json.loads(done.stdout)
    ours = (
        VsWorkspace(root / "p.vcxproj", MSBuildEnvironment())
        .requested_projects[0]
        .configurations["Release|x64"]
    )

    assert theirs["Properties"] == expected
    assert {name: ours.properties[name].text for name in expected} == expected
    assert [(item["Identity"], item["Macros"]) for item in theirs["Items"]["ClCompile"]] == [
        (str(item.path.relative_to(root)), item.metadata["Macros"].text) for item in ours.sources
    ]
