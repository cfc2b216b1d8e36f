"""How long `assay view` takes to show a loop of 50,000 tries in Chromium. It fails at 2 s."""

import argparse
import itertools
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import assay, pad, write_task
from playwright.sync_api import sync_playwright

TARGET, REPEATS = 2, 5
PAGES = {"": "figure svg", "try?n=40000": "h1:has-text('Try 40000')", "tries": "#chart .point"}


def open_once(browser, folder):
    """Seconds from the command to its address, from there to the drawn page, and to each of the others."""
    page = browser.new_page()
    began = time.perf_counter()
    command = [sys.executable, "-m", "assay", "view", folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as viewer:
        try:
            address = viewer.stdout.readline().strip()
            times = [began, time.perf_counter()]
            for path, sign in PAGES.items():
                page.goto(address + path)
                page.wait_for_selector(sign)
                times.append(time.perf_counter())
            page.get_by_role("searchbox").fill("try 1999")
            page.wait_for_selector("#tries tbody tr:first-child:has-text('try 1999')")
            times.append(time.perf_counter())
        finally:
            page.close()
            viewer.terminate()
    return [later - earlier for earlier, later in itertools.pairwise(times)]


def main(folder):
    if not (folder / ".assay").exists():
        write_task(folder, "two steps", 2000)
        assay("run", folder, "--json")
        pad(folder, 50_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        runs = [open_once(browser, folder) for _ in range(REPEATS)]
    start, page, one, table, search = map(statistics.median, zip(*runs, strict=True))
    print(
        f"The address after {start:.2f} s, the page {page:.2f} s after that, and a try's page in {one:.2f} s."
    )
    print(f"The table and chart of all tries in {table:.2f} s, and a search of them in {search:.2f} s.")
    return page >= TARGET


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="keeps the loop here, for the next time")
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(parser.parse_args().folder or Path(scratch)))
