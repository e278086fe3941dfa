import pytest

from forgeline.scaffold.libraries import (
    by_cmake_package,
    by_link_name,
    by_property,
    by_windows_lib,
    known_libraries,
)


@pytest.mark.parametrize(
    ("lookup", "text", "name"),
    [
        (by_cmake_package, "OpenCV", "opencv"),
        (by_cmake_package, "protobuf", "protobuf"),
        (by_cmake_package, "DNNL", "onednn"),
        (by_cmake_package, "CUDAToolkit", "cuda"),
        (by_link_name, "CUDA::cublas", "cublas"),
        (by_link_name, "CUDA::cublas_static", "cublas-static"),
        (by_link_name, "CUDA::cuda_driver", "cuda-driver"),
        (by_link_name, "-lz", "zlib"),
        (by_link_name, "Boost::filesystem", "boost"),
        (by_windows_lib, r"C:\CUDA\lib\x64\CUBLAS.LIB", "cublas"),
        (by_windows_lib, "cudart_static.lib", "cuda"),
        (by_windows_lib, "mklml.lib", "blas"),
        (by_windows_lib, "mkldnn.lib", "onednn"),
        (by_windows_lib, "opencv_world310d.lib", "opencv"),
        (by_windows_lib, "msmpi.lib", "mpi"),
        (by_property, "OPENCV_PATH_V31", "opencv"),
        (by_property, "CNTK_OPENBLAS_PATH", "blas"),
        (by_property, "CUDA_PATH_V10_0", "cuda"),
    ],
)
def test_libraries_are_known_by_their_usual_names(lookup, text, name):
    assert lookup(text).name == name


@pytest.mark.parametrize("lookup", [by_cmake_package, by_link_name, by_property, by_windows_lib])
def test_other_names_are_not_guessed_at(lookup):
    assert lookup("kernel32") is None
    assert lookup("") is None


def test_no_entry_is_hidden_by_an_earlier_one():
    for library in known_libraries().values():
        for lookup, patterns in (
            (by_cmake_package, library.cmake_packages),
            (by_link_name, library.targets + library.link_names),
            (by_windows_lib, library.windows_libs),
            (by_property, library.properties),
        ):
            for pattern in patterns:
                assert lookup(pattern.replace("*", "").replace("[cis]", "c")) == library, pattern
