"""These tests run the built delegate in a real OpenUSD, each in an empty folder.

TETRACE_OPENUSD is the folder of that OpenUSD, and PXR_PLUGINPATH_NAME that of the delegate. TETRACE_COMMAND is the
`tetrace` to compare with. TETRACE_DEVICE names the device, which is `cpu` by default.
"""

import os

import pytest


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TETRACE_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.setenv("TETRACE_DEVICE", os.environ.get("TETRACE_DEVICE", "cpu"))
    monkeypatch.setenv("TF_DEBUG", "HDTETRACE")
    # Otherwise OpenUSD frees the scene delegate's caches on a detached thread. That thread takes Python's lock,
    # and aborts the process if Python has ended by then.
    monkeypatch.setenv("WORK_SYNCHRONIZE_ASYNC_DESTROY_CALLS", "1")


@pytest.fixture(params=["scene index", "scene delegate"])
def each_front_end(request, monkeypatch):
    """Runs a test with both of the ways in which a host may give Hydra its stage."""
    monkeypatch.setenv("USDIMAGINGGL_ENGINE_ENABLE_SCENE_INDEX", str(int(request.param == "scene index")))
