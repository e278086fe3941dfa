"""Test the translation of single settings."""

import pytest

from support.visual_studio import CUDA, items, properties, tool

KERNEL = {"k.cu": ""}
WITH_KERNEL = CUDA + items("CudaCompile", "k.cu")


@pytest.mark.parametrize(
    ("file", "target", "package"),
    [
        ("cublas.lib", "CUDA::cublas", "libcublas-dev"),
        ("nvml.lib", "CUDA::nvml", "cuda-nvml-dev"),
        ("mklml.lib", "BLAS::BLAS", "mkl-devel"),
        ("libopenblas.lib", "BLAS::BLAS", "libopenblas"),
        ("mkldnn.lib", "DNNL::dnnl", "onednn"),
        ("opencv_world310d.lib", "${OpenCV_LIBS}", "libopencv"),
        ("..\\deps\\ZLIB.LIB", "ZLIB::ZLIB", "zlib"),
        ("zip.lib", "libzip::zip", "libzip"),
        ("halide.lib", "Halide::Halide", "halide"),
        ("$(MSMPI_LIB64)msmpi.lib", "MPI::MPI_C", "openmpi"),
        ("libboost_filesystem-vc141-mt-x64-1_66.lib", "Boost::filesystem", "libboost-devel"),
    ],
)
def test_libraries(import_body, file, target, package):
    done = import_body(tool("Link", AdditionalDependencies=file))
    assert f"target_link_libraries(app PRIVATE {target}" in done.cmake
    assert f"- {package}\n" in done.recipe
    assert done.rules == []


def test_an_optional_library_is_on_unless_refused(import_body):
    body = tool(
        "ClCompile",
        "Exists('$(OPENCV_PATH)')",
        PreprocessorDefinitions="IMAGES",
        AdditionalIncludeDirectories="$(OPENCV_PATH)\\include",
    )
    done = import_body(body)
    assert ("IMAGES" in done.cmake, "libopencv" in done.recipe) == (True, True)
    done = import_body(body, "--without", "opencv", "--with", "zlib")
    assert ("IMAGES" in done.cmake, "libopencv" in done.recipe, "ZLIB::ZLIB" in done.cmake) == (
        False,
        False,
        True,
    )
    assert done.outcomes("PreprocessorDefinitions") == {"dropped"}


@pytest.mark.parametrize(
    ("source", "vendors"), [("", "mkl\n  - openblas\n"), ("#include <mkl.h>", "mkl\n\n")]
)
def test_blas_is_an_axis_unless_the_sources_need_one_vendor(import_body, source, vendors):
    body = tool("Link", AdditionalDependencies="mkl_rt.lib") + tool(
        "ClCompile", PreprocessorDefinitions="USE_MKL"
    )
    done = import_body(body, files={"main.cpp": source})
    assert f"blas_impl:\n  - {vendors}" in (done.folder / "recipe/conda_build_config.yaml").read_text()
    assert '"$<$<NOT:${WITH_OPENBLAS}>:USE_MKL>" "$<${WITH_OPENBLAS}:USE_OPENBLAS>"' in done.cmake


def test_configurations_become_build_types(import_body):
    names = ("Debug|x64", "Release|x64", "Release_NoOpt|x64", "Release_UWP|x64", "Release|Win32")
    done = import_body(
        tool("ClCompile", PreprocessorDefinitions="IN_$(Configuration)_$(Platform)"), configurations=names
    )
    for test, macro in [
        ('CMAKE_BUILD_TYPE STREQUAL "Debug"', "Debug"),
        ('CMAKE_BUILD_TYPE STREQUAL "ReleaseNoOpt"', "Release_NoOpt"),
        ('NOT CMAKE_BUILD_TYPE MATCHES "^(Debug|ReleaseNoOpt)$"', "Release"),
    ]:
        assert f"if({test}) target_compile_definitions(app PRIVATE IN_{macro}_x64)" in done.cmake
    assert done.outcomes("Release_UWP|x64") == done.outcomes("Release|Win32") == {"dropped"}


def test_the_dll_configuration_is_preferred_unless_another_is_named(import_body):
    body = """<PropertyGroup Condition="$(Configuration.EndsWith('DLL'))">
        <ConfigurationType>DynamicLibrary</ConfigurationType></PropertyGroup>"""
    project = {
        "kind": "StaticLibrary",
        "configurations": ("DebugLIB|x64", "ReleaseLIB|x64", "DebugDLL|x64", "ReleaseDLL|x64"),
    }
    assert "STATIC" not in import_body(body, **project).cmake
    assert "SHARED" not in import_body(body, "--configuration", "ReleaseLIB", **project).cmake


def test_dropped_architectures_are_replaced_per_toolkit(import_body):
    body = WITH_KERNEL + tool(
        "CudaCompile", CodeGeneration="compute_35,sm_35;compute_86,sm_86", EnableVirtualArchInFatbin="false"
    )
    done = import_body(body, files=KERNEL)
    assert "13.0) set(ARCHITECTURES 75-real 86-real) else() set(ARCHITECTURES 50-real 86-real)" in done.cmake
    assert (
        "13.0) set(ARCHITECTURES 75) else() set(ARCHITECTURES 52)"
        in import_body(WITH_KERNEL, files=KERNEL).cmake
    )


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (
            {"FastMath": "true", "MaxRegCount": "48"},
            '-use_fast_math>" "$<$<COMPILE_LANGUAGE:CUDA>:-maxrregcount=48>',
        ),
        ({"CudaRuntime": "Shared"}, "CUDA_RUNTIME_LIBRARY Shared"),
        ({"AdditionalCompilerOptions": "/openmp"}, "-Xcompiler=-fopenmp"),
        ({"AdditionalOptions": "-rdc=true"}, "CUDA_SEPARABLE_COMPILATION ON"),
        ({"AdditionalOptions": "-gencode arch=compute_90,code=sm_90"}, "set(ARCHITECTURES 90-real)"),
        ({"FastCompile": "mid"}, "$<$<OR:$<STREQUAL:${CUDA_RELEASE},13.0>>:-Ofc=mid>"),
        ({"NvccCompilation": "fatbin", "CompileOut": "data\\%(Filename)64.fatbin"}, "RENAME k64.fatbin"),
        ({"NvccCompilation": "ptx", "CompileOut": "%(Filename).OBJ"}, "RENAME k.ptx"),
        ({"UseHostDefines": "false"}, "$<$<COMPILE_LANGUAGE:CXX>:HOST>"),
        ({}, "target_compile_definitions(app PRIVATE HOST)"),
    ],
)
def test_cuda_settings(import_body, settings, expected):
    body = WITH_KERNEL + tool("CudaCompile", **settings) + tool("ClCompile", PreprocessorDefinitions="HOST")
    assert expected in import_body(body, files=KERNEL).cmake


def test_a_macro_for_one_toolkit_stays_with_that_toolkit(import_body):
    body = (
        WITH_KERNEL
        + """<PropertyGroup Condition="Exists('$(CUDA_PATH_V10_0)')">
        <CudaVersion>10.0</CudaVersion></PropertyGroup>"""
    )
    body += tool("ClCompile", "'$(CudaVersion)' == '10.0'", PreprocessorDefinitions="NO_HALF")
    assert "$<$<STREQUAL:${CUDA_RELEASE},10.0>:NO_HALF>" in import_body(body, files=KERNEL).cmake


@pytest.mark.parametrize(
    ("body", "text", "outcome"),
    [
        (tool("Link", DelayLoadDLLs="a.dll"), "a.dll", "dropped"),
        (tool("Link", ProgramDatabaseFile="a.pdb"), "a.pdb", "dropped"),
        (tool("Link", AdditionalDependencies="user32.lib"), "user32.lib", "dropped"),
        (tool("Link", AdditionalDependencies="secret.lib"), "secret.lib", "needs-person"),
        (tool("Link", StackReserveSize="100000000"), "StackReserveSize", "needs-person"),
        (tool("Link", Novelty="1"), "Novelty", "needs-person"),
        (tool("ClCompile", Novelty="1"), "Novelty", "needs-person"),
        (tool("ClCompile", AdditionalOptions="/bigobj /W3"), "/bigobj", "dropped"),
        (tool("ClCompile", AdditionalOptions="/bigobj /Qnovel"), "/Qnovel", "needs-person"),
        (tool("ClCompile", AdditionalIncludeDirectories="$(SDK)\\inc"), "\\inc", "needs-person"),
        (tool("ClCompile", AdditionalIncludeDirectories="$(SDK)/lib"), "/lib", "needs-person"),
        (tool("ClCompile", OpenMPSupport="true"), "OpenMPSupport", "translated"),
        (
            tool("PostBuildEvent", Command='if "a"=="a" xcopy /y "$(CUDA_PATH)\\bin\\*.dll" "$(OutDir)"'),
            "Command",
            "dropped",
        ),
        (tool("PostBuildEvent", Command="sign.bat"), "Command", "needs-person"),
        (properties(UseOfMFC="Dynamic"), "UseOfMFC", "needs-person"),
        (properties(When="$([System.DateTime]::Now)"), "$([System.DateTime]::Now)", "needs-person"),
        (items("ClCompile", "gone.cpp"), "gone.cpp", "needs-person"),
        (items("MASM", "fast.asm"), "fast.asm", "needs-person"),
        (items("ResourceCompile", "app.rc"), "app.rc", "dropped"),
    ],
)
def test_outcome(import_body, body, text, outcome):
    done = import_body(body)
    assert done.outcomes(text) == {outcome}
    assert [finding["line"] for finding in done.json["findings"]] == [2] * (outcome == "needs-person")


@pytest.mark.parametrize(
    ("source", "outcome"),
    [
        ("\n#include <Windows.h>", "needs-person"),
        ("#ifndef _WIN32\n#include <Windows.h>\n#endif", "needs-person"),
        ("#if defined(_WIN32) || FEATURE\n#include <Windows.h>\n#endif", "needs-person"),
        ("#if defined(_MSC_VER) && (_MSC_VER >= 1900)\n#include <Windows.h>\n#endif", "dropped"),
        ("#ifdef __linux__\n#else\n#include <Windows.h>\n#endif", "dropped"),
    ],
)
def test_windows_h_is_reported_at_its_line(import_body, source, outcome):
    done = import_body("", files={"main.cpp": '#include "a.h"\n/*\n#include <conio.h> */', "a.h": source})
    assert (done.outcomes("Windows.h"), done.outcomes("conio.h")) == ({outcome}, set())
    places = [(found["rule"], found["file"][-3:], found["line"]) for found in done.json["findings"]]
    assert places == [("windows-header", "a.h", 2)] * (outcome == "needs-person")


@pytest.mark.parametrize(
    "body",
    [
        """<ItemGroup><CustomBuild Include="p\\a.proto">
        <Command>protoc -I p --cpp_out gen %(Filename).proto</Command></CustomBuild></ItemGroup>""",
        items("Proto", "p\\a.proto")
        + """<Target Name="Generate">
        <Exec Command="protoc --proto_path=%(Proto.RelativeDir) --cpp_out=gen %(Proto.FullPath)" />
        </Target>""",
    ],
    ids=["custom-build", "target"],
)
def test_other_ways_to_run_protoc(import_body, body):
    done = import_body(body + items("ClCompile", "gen\\a.pb.cc"), files={"p/a.proto": ""})
    assert 'OUTPUT "${GENERATED}/gen/a.pb.cc" "${GENERATED}/gen/a.pb.h"' in done.cmake
    assert 'target_sources(app PRIVATE "${GENERATED}/gen/a.pb.cc"' in done.cmake
    assert ("libprotobuf" in done.recipe, done.rules) == (True, [])


def test_refusing_one_blas_vendor_chooses_the_other(import_body):
    done = import_body(tool("Link", AdditionalDependencies="mkl_rt.lib"), "--without", "mkl")
    assert "set(BLA_VENDOR OpenBLAS" in done.cmake
    assert "mkl" not in done.recipe


def test_the_settings_of_a_missing_file_are_not_called_unknown(import_body):
    done = import_body('<ItemGroup><ClCompile Include="gone.c" PreprocessorDefinitions="A" /></ItemGroup>')
    assert (done.rules, done.outcomes("A")) == (["missing-source"], {"dropped"})


@pytest.mark.parametrize(
    ("header", "kept", "defined_away"),
    [
        ("#if defined(A_DLL) && A_DLL\n#define API __declspec(dllexport)\n#endif", False, False),
        ("#ifdef _WIN32\n#ifdef A_DLL\n#define API __declspec(dllexport)\n#endif\n#endif", True, False),
        ("#ifdef A_DLL\n#else\n#define API __declspec(dllimport)\n#endif", True, True),
    ],
)
def test_an_export_macro_is_dropped_only_where_that_helps(import_body, header, kept, defined_away):
    done = import_body(tool("ClCompile", PreprocessorDefinitions="A_DLL=1"), files={"main.cpp": header})
    assert ("A_DLL" in done.cmake, "ignore_declspec(app)" in done.cmake) == (kept, defined_away)


@pytest.mark.parametrize(("old", "rules"), [("new", []), ("old", ["untranslated-setting"])])
def test_an_outdated_copy_in_the_source_tree_is_reported(import_body, old, rules):
    done = import_body(tool("PreBuildEvent", Command="copy a.in a.h"), files={"a.in": "new", "a.h": old})
    assert done.rules == rules


def test_a_library_installs_its_headers_and_those_beside_them_that_it_includes(import_body):
    files = {
        "main.cpp": '#include "a.h"\n#include "part.c"',
        "a.h": '#include "b.h"',
        "b.h": "",
        "part.c": "",
    }
    done = import_body(items("ClInclude", "a.h"), files=files, kind="StaticLibrary")
    assert 'install(FILES "${SOURCE_ROOT}/a.h" "${SOURCE_ROOT}/b.h" DESTINATION include/app)' in done.cmake


DLL_MAIN = "BOOL APIENTRY DllMain(int why) { switch (why) { default: break; } return TRUE; }"


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        (DLL_MAIN, "dropped"),
        (DLL_MAIN + ";  // int old() {}", "dropped"),
        (DLL_MAIN + "int answer() { return 42; }", "needs-person"),
        ("int answer() { return 42; }", "translated"),
    ],
)
def test_code_beside_dll_main_is_reported(import_body, text, outcome):
    done = import_body(items("ClCompile", "dllmain.cpp"), files={"dllmain.cpp": text})
    assert done.outcomes("dllmain.cpp") == {outcome}
    assert ("dllmain.cpp" in done.cmake) == (outcome == "translated")
