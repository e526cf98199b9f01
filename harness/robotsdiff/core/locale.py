"""Making file names and arguments mean the same under every locale."""

import os
import sys


def restart_in_utf8() -> None:
    """Under the C locale, Python can neither open nor name `café`. It takes a new start."""
    if sys.getfilesystemencoding() == "ascii" and "utf8" not in sys._xoptions:
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
