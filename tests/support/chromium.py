"""Starts Chromium without the work that it does ahead of time for a person at its window."""

import os
import shlex

# Each of these costs a process for every browser context. None changes what a page can do.
UNUSED_FEATURES = [
    "InitialWebUI",
    "PreloadTopChromeWebUI",
    "SpareRendererForSitePerProcess",
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxFullPopup",
    "WebUIOmniboxPopup",
    "WebUIReloadButton",
]

# Chromium reads only the last --disable-features, so the script extends the list that Playwright passes.
_LAUNCHER = """#!/bin/sh
for argument; do
    shift
    case $argument in --disable-features=*) argument="$argument,{features}" ;; esac
    set -- "$@" "$argument"
done
exec {program} "$@"
"""


def write_launcher(program, folder):
    """Write a script that starts this Chromium, and return its path. Windows has no shell for it, and goes without."""
    if os.name == "nt":
        return program
    launcher = folder / "chromium"
    launcher.write_text(_LAUNCHER.format(program=shlex.quote(program), features=",".join(UNUSED_FEATURES)))
    launcher.chmod(0o755)
    return str(launcher)
