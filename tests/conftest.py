import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def scratch_folders(tmp_path_factory):
    """Tests never touch the user's cache or results. Parallel workers share one cache of glyphs."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FSDG_CACHE", str(shared / "cache"))
        patch.setenv("FSDG_RESULTS", str(base / "results"))
        yield


@pytest.fixture
def smoke(tmp_path):
    """Makes studies of a few steps, on one empty store."""
    from fsdg import Study

    def make(protocol="fum", **settings):
        return Study("smoke", protocol, **{"results": tmp_path / "results", "device": "cpu"} | settings)

    return make
