import os

import pytest

from forgeline.conda.solve_cache import FRESH_SECONDS, CachingSolver
from forgeline.model.records import PackageRecord
from forgeline.model.solutions import SolveRequest
from support.mirror import serving

pytestmark = pytest.mark.real


def test_only_recent_solutions_of_remote_channels_are_recalled(home, demo, tmp_path, monkeypatch):
    with (
        serving(demo.parent) as public,
        serving(demo.parent, token="s3cret") as private,
        CachingSolver() as solver,
    ):
        channels = [f"{public.url}/demo", f"{private.url}/t/s3cret/demo", str(demo)]
        own = (PackageRecord(name="own", version="1", depends=("app",)),)
        requests = [SolveRequest(specs=("own",), channels=(channel,), unbuilt=own) for channel in channels]
        requests.append(SolveRequest(specs=("absent",), channels=(channels[0],)))
        first, found = solver.solve(requests), solver.search(["lib"], channels[:1], "linux-64")

        pairs = [("lib 2.*", record) for record in found]
        assert solver.matches(pairs) == [True, False]

        asked, call = [], solver.worker.call
        monkeypatch.setattr(solver.worker, "call", lambda job, batch: asked.append(batch) or call(job, batch))
        again = solver.solve(requests)
        assert (again, solver.search(["lib"], channels[:1], "linux-64")) == (first, found)
        assert again[0].get("app").url == first[0].get("app").url
        assert solver.matches(pairs) == [True, False]
        assert asked == [requests[1:]]

        for entry in (tmp_path / "cache/solves").iterdir():
            assert "s3cret" not in entry.read_text()
            os.utime(entry, (0, entry.stat().st_mtime - FRESH_SECONDS))
        solver.solve(requests)
        assert asked[-1] == requests
