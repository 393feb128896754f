"""Ctrl-C, cancelling, and the GIL. The work here would go on for hours, or else it would leave a file."""

import contextlib
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tetrace
from shots import DOWN, three_tiles

# The seconds after which a call is taken to be under way.
UNDER_WAY = 0.3

SLOW_MODEL = "builtin:creature:10000"
SLOW_TOLERANCE = 0.0003


@contextlib.contextmanager
def ctrl_c():
    """Expects the block to be stopped by a SIGINT, which a Python thread can send only if the GIL is free."""
    # A shell starts its background jobs with the signal ignored.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(UNDER_WAY, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, earlier)


def wait_until_idle():
    """Returns once no thread of this process computes."""
    pause = 0.1
    for _ in range(600):
        start = time.process_time()
        time.sleep(pause)
        if time.process_time() - start < pause / 100:
            return
    pytest.fail("the work goes on")


def endless_shot():
    shot = three_tiles()
    shot["render"] = {"size": [512, 512], "spp": 2**20}
    return shot


def test_ctrl_c_stops_a_render_and_the_renderer_goes_on(device):
    renderer = tetrace.Renderer(endless_shot(), device=device)
    with ctrl_c():
        renderer.render()
    assert renderer.trace([0.5, 1, 0.4], DOWN).copy[0] == "tile/2"
    wait_until_idle()


def test_ctrl_c_leaves_a_sequences_checkpoint(device):
    renderer = tetrace.Renderer(endless_shot(), device=device)
    with ctrl_c():
        renderer.render_sequence("frames/frame.#.exr")
    assert [path.suffix for path in Path("frames").iterdir()] == [".checkpoint"]


def test_ctrl_c_stops_a_cook_before_it_writes():
    with ctrl_c():
        tetrace.cook(SLOW_MODEL, "deer.cage", tolerance=SLOW_TOLERANCE)
    wait_until_idle()
    assert list(Path().iterdir()) == []


def test_ctrl_c_stops_loading_and_caches_no_half_cooked_cage(device, monkeypatch):
    monkeypatch.setenv("TETRACE_CACHE", str(Path("cache").absolute()))
    deer = {"builtin": "creature", "triangles": 10_000, "tolerance": SLOW_TOLERANCE}
    with ctrl_c():
        tetrace.Renderer(tetrace.Shot(assets={"deer": deer}, place=[{"asset": "deer"}]), device=device)
    wait_until_idle()
    assert list(Path().glob("cache/*.cook")) == []


def test_ctrl_c_stops_validation(device):
    tetrace.cook("builtin:creature:1000", "deer.cage", tolerance=0.1)
    tetrace.validate("deer.cage", device=device, rays=1)
    with ctrl_c():
        tetrace.validate("deer.cage", device=device, rays=10**15)
    wait_until_idle()


def test_cancel_stops_the_calls_of_other_threads_and_no_later_one(device):
    renderer = tetrace.Renderer(endless_shot(), device=device)
    with ThreadPoolExecutor(2) as pool:
        renders = [pool.submit(renderer.render, frame) for frame in (1, 2)]
        time.sleep(UNDER_WAY)
        assert not any(render.done() for render in renders)
        renderer.cancel()
        errors = [render.exception() for render in renders]
    assert [(type(error), error.exit_code) for error in errors] == [(tetrace.CancelledError, 130)] * 2

    quick = tetrace.Renderer(three_tiles(), device=device)
    quick.cancel()
    assert quick.render().pixels.any()


def test_ctrl_c_of_a_call_that_waits_its_turn_leaves_the_one_under_way(device):
    renderer = tetrace.Renderer(endless_shot(), device=device)
    with ThreadPoolExecutor(1) as pool:
        render = pool.submit(renderer.render)
        time.sleep(UNDER_WAY)
        with ctrl_c():
            renderer.remove_copies([0])
        is_still_rendering = not render.done()
        renderer.cancel()
    assert is_still_rendering and len(renderer.find_copies()) == 3


def test_threads_share_a_renderer_that_another_has_made(device):
    with ThreadPoolExecutor(4) as pool:
        renderer = pool.submit(tetrace.Renderer, three_tiles(), device=device).result()
        frames = list(pool.map(renderer.render, range(8)))
    for number, frame in enumerate(frames):
        np.testing.assert_array_equal(frame.pixels, renderer.render(number).pixels)
