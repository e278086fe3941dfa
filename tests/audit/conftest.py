import pytest

from forgeline.audit import audit
from forgeline.conda import indexer
from support.archives import add_links
from support.binaries import cc as cc
from support.channels import add_package


@pytest.fixture(scope="session")
def channel(cc, tmp_path_factory):
    """Dependencies, laid out as conda-forge's are."""
    folder = tmp_path_factory.mktemp("dependencies")

    def add(name, version, *sonames, links=None, **index):
        files = {f"lib/{soname}": cc.library(soname) for soname in sonames}
        add_links(add_package(folder, name, version, files=files, suffix=".tar.bz2", **index), links or {})

    add("libzlib", "1.3", "libz.so.1")
    add("zlib", "1.3", depends=["libzlib"])
    add("libmoving", "1", "libmoving.so.1")
    add("libmoving", "2", "libmoving.so.2")
    add("libgomp", "14", "libgomp.so.1.0.0")
    add("llvm-openmp", "20", "libomp.so", links={"lib/libiomp5.so": "libomp.so"})
    for build, owner, target in (
        ("gnu", "libgomp", "libgomp.so.1.0.0"),
        ("llvm", "llvm-openmp", "libomp.so"),
    ):
        add("_openmp_mutex", "4.5", links={"lib/libgomp.so.1": target}, build=build, depends=[owner])
    add("mkl", "2025", "libmkl_rt.so.2")
    add("libopenblas", "0.3", "libopenblas.so.0")
    for build in ("mkl", "openblas"):
        add("libblas", "3.9", "libblas.so.3", build=f"0_{build}")
    for version in ("12.8", "12.9", "13.0"):
        add("cuda-version", version)
        add("libcublas", version, f"libcublas.so.{version[:2]}", depends=[f"cuda-version {version}"])
    add("engine", "1", "libengine.so", build="cuda128_0", depends=["cuda-version 12.8"])
    indexer.index(folder)
    return folder


@pytest.fixture
def pack(tmp_path):
    def call(files, name="k", **index):
        return add_package(tmp_path / "built", name, files=files, **index)

    return call


@pytest.fixture
def findings(channel, tmp_path, monkeypatch):
    """Audit one package, and give {"severity rule": "message and fix"}."""
    monkeypatch.setenv("FORGELINE_CACHE", str(tmp_path / "cache"))

    def call(path, **options):
        [audited] = audit([path], channels=[str(channel)], **options)
        return {f"{f.severity} {f.rule}": f"{f.message}\n{f.fix}" for f in audited.findings}

    return call
