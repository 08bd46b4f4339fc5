"""Settings for the tests and for the notebooks under nbval."""

import tempfile

import pytest


def pytest_configure(config):
    """Start from an empty store and cache, never the user's. Parallel workers and kernels inherit them."""
    if hasattr(config, "workerinput"):
        return
    scratch, patch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True), pytest.MonkeyPatch()
    patch.setenv("FSDG_CACHE", f"{scratch.name}/cache")
    patch.setenv("FSDG_RESULTS", f"{scratch.name}/results")
    config.add_cleanup(scratch.cleanup)
    config.add_cleanup(patch.undo)


def pytest_collection_modifyitems(items):
    """The longest tests go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.get_closest_marker("slow") is None)


@pytest.fixture
def smoke(tmp_path):
    """Makes studies of a few steps, on one empty store."""
    from fsdg import Study

    def make(protocol="fum", **settings):
        return Study("smoke", protocol, **{"results": tmp_path / "results", "device": "cpu"} | settings)

    return make
