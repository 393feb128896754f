"""These tests run on the installed package, each in an empty folder.

TETRACE_TEST_DEVICE names the device, which is `cpu` by default. TETRACE_COMMAND is the `tetrace` to compare with.
"""

import os
import shutil
import subprocess
import warnings

import pytest
import tetrace


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, shared_cache, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TETRACE_CACHE", str(shared_cache))
    with warnings.catch_warnings():
        warnings.simplefilter("error", tetrace.TetraceWarning)
        yield


@pytest.fixture(scope="session")
def device():
    return os.environ.get("TETRACE_TEST_DEVICE", "cpu")


@pytest.fixture(scope="session")
def command(device):
    """Runs `tetrace` on the same device, and returns what it has printed."""
    program = shutil.which(os.environ.get("TETRACE_COMMAND", "tetrace"))
    assert program, "set TETRACE_COMMAND to the path of a tetrace"
    program = os.path.abspath(program)

    def run(*arguments):
        words = [program, *arguments, "--device", device]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    return run
