import itertools

import pytest

from forgeline.builders import tools
from support.published import publish
from support.releases import built
from support.servers import folder, minio, quetz  # noqa: F401


@pytest.fixture(scope="session")
def upstream(tmp_path_factory):
    """Stands for conda-forge: it has only `cuda-version`."""
    return publish(tmp_path_factory.mktemp("upstream") / "base")


@pytest.fixture(scope="session")
def indexer():
    return tools.executable("rattler-index", "python")


@pytest.fixture(autouse=True)
def _alone(build_tools, indexer, home, tmp_path, monkeypatch):
    monkeypatch.setenv("FORGELINE_RATTLER_INDEX", str(indexer))
    monkeypatch.setenv("FORGELINE_RATTLER_BUILD", str(build_tools["FORGELINE_RATTLER_BUILD"]))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def release(tmp_path):
    numbers = itertools.count()
    return lambda *builds, **record: built(tmp_path / f"built{next(numbers)}", *builds, **record)


@pytest.fixture
def publish_to(forgeline, upstream, monkeypatch):
    def call(target, directory, *more, format="json"):
        for name, value in getattr(target, "variables", {}).items():
            monkeypatch.setenv(name, value)
        channels = ("-c", upstream, "--override-channels")
        return forgeline(
            "publish", directory, "--to", getattr(target, "to", target), *channels, *more, "--format", format
        )

    return call


@pytest.fixture(params=["folder", "minio", "quetz"])
def server(request, _servers):
    return _servers[request.param]


@pytest.fixture(scope="session")
def _servers(folder, minio, quetz):  # noqa: F811
    """Started before `home` empties the cache."""
    return {"folder": folder, "minio": minio, "quetz": quetz}
