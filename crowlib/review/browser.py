"""Open the app in the user's browser without showing its token to other users."""

import html
import os
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

REDIRECT = """<!doctype html>
<meta charset="utf-8">
<meta http-equiv="refresh" content="0; url={address}">
<title>crow</title>
<p><a href="{address}">Open crow review</a></p>
"""


@contextmanager
def browser_at(address: str) -> Iterator[None]:
    """Give the browser a private file that leads to the address, for the block's time.

    Any user of the machine can read a program's command line.
    """
    with tempfile.TemporaryDirectory(prefix="crow-") as folder:
        page = Path(folder, "open.html")
        page.touch(0o600)
        page.write_text(REDIRECT.format(address=html.escape(address)), "utf-8")
        # Without a desktop, Python would start a text browser in this terminal.
        desktop = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
        if desktop or sys.platform != "linux":
            opener = threading.Thread(target=webbrowser.open, args=[page.as_uri()])
            opener.daemon = True
            opener.start()
        yield
