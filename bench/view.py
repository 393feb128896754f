"""Usage: view.py TETRACE SHOT DEVICE [FLAG...]

Starts `tetrace view` on a copy of a shot, and prints how long the first new picture takes to arrive whole: after a camera
move, a saved light and a saved material. Each change comes at a random moment, in most cases while the last picture is
still being refined. The shot needs a light with an `intensity`, and a `materials` table with a number in it, on one line.
Any flags go to the view.
"""

import http.client
import json
import random
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

ROUNDS = 11
# A change comes up to this many seconds after the last picture has left its drafts.
LONGEST_PAUSE = 0.4
PATIENCE = 300.0
LIGHT = re.compile(r"^(intensity\s*=\s*)([\d.]+)", re.MULTILINE)
MATERIAL = re.compile(r"^(materials\..*=\s*)([\d.]+)", re.MULTILINE)
FILE = re.compile(r"""\b(file\s*=\s*)["']([^"']+)["']""")

Caption = dict[str, Any]


@dataclass
class Timing:
    """One change: the seconds to its first picture and to its first at full size, and what the first was."""

    first: float
    whole: float
    size: list[int]
    kilobytes: float


class Page:
    """Talks to the view as its page does."""

    def __init__(self, address: str) -> None:
        parts = urlsplit(address)
        self.path = parts.path
        self.connection = http.client.HTTPConnection(parts.netloc, timeout=PATIENCE)
        self.caption: Caption = {"serial": 0}
        self.kilobytes = 0.0

    def request(self, name: str, body: str | None = None) -> bytes:
        self.connection.request("POST" if body else "GET", self.path + name, body and body.encode())
        response = self.connection.getresponse()
        answer = response.read()
        if response.status >= http.HTTPStatus.BAD_REQUEST:
            sys.exit(answer.decode())
        return answer

    def await_picture(self, is_awaited: Callable[[Caption], bool]) -> None:
        while not (self.caption["serial"] and is_awaited(self.caption)):
            answer = self.request(f"picture?after={self.caption['serial']}")
            if answer:
                self.caption = json.loads(answer.partition(b"\n")[0])
                self.kilobytes = len(answer) / 1000
            else:
                status = json.loads(self.request("status"))
                if fault := status["mistake"] or status["failure"]:
                    sys.exit(fault)

    def time(self, change: Callable[[], object]) -> Timing:
        self.await_picture(lambda caption: not caption["is_draft"])
        time.sleep(random.uniform(0, LONGEST_PAUSE))
        earlier = self.caption["change"]
        start = time.perf_counter()
        change()
        self.await_picture(lambda caption: caption["change"] > earlier)
        first = time.perf_counter() - start
        size, kilobytes = self.caption["size"], self.kilobytes
        self.await_picture(lambda caption: not caption["is_draft"])
        return Timing(first, time.perf_counter() - start, size, kilobytes)


def copy_shot(shot: Path, copy: Path) -> None:
    """Copies a shot, which still names the files that it did."""
    text = FILE.sub(lambda key: key[1] + json.dumps(str((shot.parent / key[2]).resolve())), shot.read_text())
    if not (LIGHT.search(text) and MATERIAL.search(text)):
        sys.exit(__doc__)
    copy.write_text(text)


def save_lower(shot: Path, number: re.Pattern[str]) -> None:
    """Lowers a number a little, and saves the shot as an editor does."""
    saving = shot.with_suffix(".saving")
    saving.write_text(
        number.sub(lambda key: f"{key[1]}{float(key[2]) * 0.97:.6f}", shot.read_text(), count=1)
    )
    saving.replace(shot)


def print_row(name: str, timings: list[Timing]) -> None:
    firsts = [timing.first * 1000 for timing in timings]
    whole = statistics.median(timing.whole * 1000 for timing in timings)
    last = timings[-1]
    print(
        f"| {name} | {statistics.median(firsts):.0f} ms | {max(firsts):.0f} ms "
        f"| {last.size[0]}x{last.size[1]}, {last.kilobytes:.0f} kB | {whole:.0f} ms |",
        flush=True,
    )


def measure(page: Page, shot: Path) -> None:
    orbit = json.dumps({"do": "move", "orbit": [4, 0.5]})
    changes: dict[str, Callable[[], object]] = {
        "A camera move": lambda: page.request("command", orbit),
        "A saved light": lambda: save_lower(shot, LIGHT),
        "A saved material": lambda: save_lower(shot, MATERIAL),
    }
    print("| After | First picture, median | Slowest | Its size | First at full size |")
    print("|---|---|---|---|---|")
    for name, change in changes.items():
        print_row(name, [page.time(change) for _ in range(ROUNDS)])


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    tetrace, shot, device, *flags = sys.argv[1:]
    random.seed(0)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "shot.toml"
        copy_shot(Path(shot), copy)
        command = [tetrace, "view", str(copy), "--no-browser", "--device", device, *flags]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as view:
            assert view.stdout is not None
            try:
                address = view.stdout.readline().strip() or sys.exit("the view did not start")
                measure(Page(address), copy)
            finally:
                view.send_signal(signal.SIGTERM)


if __name__ == "__main__":
    main()
