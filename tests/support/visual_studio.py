"""Small Visual Studio projects for tests."""

from pathlib import Path

PROJECTS = Path(__file__).parents[1] / "vsimport" / "projects"
CUDA = r'<Import Project="$(VCTargetsPath)\BuildCustomizations\CUDA 12.8.props" />'


def vcxproj(body="", *, kind="Application", configurations=("Release|x64",)):
    """A project whose `body` starts on line 2."""
    declared = "".join(f'<ProjectConfiguration Include="{name}" />' for name in configurations)
    return (
        f"<Project><ItemGroup>{declared}</ItemGroup>"
        r'<Import Project="$(VCTargetsPath)\Microsoft.Cpp.Default.props" />'
        f"<PropertyGroup><ConfigurationType>{kind}</ConfigurationType></PropertyGroup>"
        r'<Import Project="$(VCTargetsPath)\Microsoft.Cpp.props" />'
        f"\n{body}"
        r'<Import Project="$(VCTargetsPath)\Microsoft.Cpp.targets" /></Project>'
    )


def tool(name, condition="", **settings):
    elements = "".join(f"<{key}>{value}</{key}>" for key, value in settings.items())
    return f'<ItemDefinitionGroup Condition="{condition}"><{name}>{elements}</{name}></ItemDefinitionGroup>\n'


def items(kind, *names):
    return "<ItemGroup>" + "".join(f'<{kind} Include="{name}" />' for name in names) + "</ItemGroup>\n"


def properties(**values):
    return "<PropertyGroup>" + "".join(f"<{k}>{v}</{k}>" for k, v in values.items()) + "</PropertyGroup>\n"
