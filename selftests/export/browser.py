# SPDX-License-Identifier: GPL-2.0
"""Headless Chromium, driven through ChromeDriver on loopback."""

import base64
import http.client
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ENTER, ESCAPE, TAB = "\ue007", "\ue00c", "\ue004"
LEFT, UP, RIGHT, DOWN = "\ue012", "\ue013", "\ue014", "\ue015"

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
]

# Answers once the page is drawn, with the milliseconds since it began to load.
SETTLED = """
    const done = arguments[0];
    const look = () => {
        if (!document.getElementById("failure").hidden) done(-1);
        else if (document.getElementById("main").ariaBusy === "true") setTimeout(look, 5);
        else requestAnimationFrame(() => setTimeout(() => done(performance.now())));
    };
    look();
"""


class Browser:
    def __init__(self, port: int, home: str) -> None:
        self._port = port
        self._prefix = "/session"
        flags = [*FLAGS, f"--user-data-dir={home}", *["--no-sandbox"] * (os.geteuid() == 0)]
        wanted = {
            "goog:chromeOptions": {"binary": shutil.which("chromium"), "args": flags},
            "goog:loggingPrefs": {"browser": "ALL"},
            "timeouts": {"script": 300_000},
        }
        self._prefix += "/" + self.ask("", capabilities={"alwaysMatch": wanted})["sessionId"]
        self.resize(1280, 900)

    def ask(self, path: str, method: str = "POST", **body: Any) -> Any:
        link = http.client.HTTPConnection("127.0.0.1", self._port, timeout=300)
        try:
            link.request(
                method, self._prefix + path, json.dumps(body) if method == "POST" else None
            )
            reply = link.getresponse()
            value = json.load(reply)["value"]
        finally:
            link.close()
        assert reply.status == 200, value.get("message")
        return value

    def devtools(self, command: str, **params: Any) -> Any:
        return self.ask("/goog/cdp/execute", cmd=command, params=params)

    def resize(self, width: int, height: int) -> None:
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.devtools("Emulation.setDeviceMetricsOverride", **size)

    def prefer(self, scheme: str) -> None:
        feature = {"name": "prefers-color-scheme", "value": scheme}
        self.devtools("Emulation.setEmulatedMedia", features=[feature])

    def open(self, page: Path) -> float:
        """The seconds until the page was drawn; negative if it showed a failure."""
        self.ask("/url", url=page.absolute().as_uri())
        return self.settle()

    def settle(self) -> float:
        return float(self.ask("/execute/async", script=SETTLED, args=[])) / 1000

    def evaluate(self, expression: str, *args: Any) -> Any:
        return self.ask("/execute/sync", script=f"return {expression}", args=args)

    def each(self, selector: str, expression: str = "e.textContent") -> Any:
        everything = "[...document.querySelectorAll(arguments[0])]"
        return self.evaluate(f"{everything}.map(e => {expression})", selector)

    def text(self, selector: str) -> str:
        (text,) = self.each(selector)
        return str(text)

    def rows(self, selector: str) -> Any:
        return self.each(f"{selector} tr", "[...e.cells].map(cell => cell.textContent)")

    def find(self, selector: str, text: str | None = None) -> Any:
        found = self.each(selector, "[e, e.textContent]")
        return next(element for element, has in found if text in (None, has))

    def click(self, selector: str, text: str | None = None) -> None:
        (element,) = self.find(selector, text).values()
        self.ask(f"/element/{element}/click")

    def press(self, keys: str) -> None:
        steps = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.ask("/actions", actions=[{"type": "key", "id": "keys", "actions": steps}])

    def drag(self, selector: str, start: float, end: float) -> None:
        """Across the first such element, between these parts of its width."""
        box = self.each(selector, "e.getBoundingClientRect().toJSON()")[0]
        y = round(box["top"] + box["height"] / 2)
        there, back = (
            {"type": "pointerMove", "x": round(box["left"] + part * box["width"]), "y": y}
            for part in (start, end)
        )
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        steps = [there, down, back, up]
        self.ask("/actions", actions=[{"type": "pointer", "id": "mouse", "actions": steps}])

    def complaints(self) -> list[str]:
        """What reached the console since the last call."""
        return [entry["message"] for entry in self.ask("/se/log", type="browser")]

    def screenshot(self) -> bytes:
        return base64.b64decode(self.ask("/screenshot", "GET"))


@contextmanager
def chromium() -> Iterator[Browser]:
    argv = ["chromedriver", "--port=0"]
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home,
        subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as driver,
    ):
        try:
            said = (re.search(r"successfully on port (\d+)", line) for line in driver.stdout or [])
            browser = Browser(int(next(filter(None, said))[1]), home)
            try:
                yield browser
            finally:
                browser.ask("", "DELETE")
        finally:
            driver.terminate()
