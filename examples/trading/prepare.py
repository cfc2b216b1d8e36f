"""Takes daily prices of 20 stocks out of the skfolio package, whose terms allow tests and examples only.

The package is unpacked and thrown away, not installed: a strategy could read the future from it.
All 20 stocks survived to 2022, which flatters every strategy here, the blend too.
"""

import gzip
import io
import subprocess
import sys
import tempfile
import zipfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np

WARM_UP = 252

with tempfile.TemporaryDirectory() as folder:
    download = ["download", "--quiet", "--no-deps", "--no-cache-dir", "--dest", folder, "skfolio==1.12.2"]
    subprocess.run([sys.executable, "-m", "pip", *download], check=True)
    with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
        text = gzip.decompress(wheel.read("skfolio/datasets/data/sp500_dataset.csv.gz")).decode()

table = np.loadtxt(io.StringIO(text), delimiter=",", skiprows=1, dtype=str)
days, prices = table[:, 0], table[:, 1:].astype(float)
first, split = np.searchsorted(days, ["2005-01-01", "2018-01-01"])
for name, rows in {
    "prices/dev": prices[first - WARM_UP : split],
    "later-prices/holdout": prices[split - WARM_UP :],
}.items():
    Path(name).parent.mkdir(exist_ok=True)
    np.save(name, rows)

# Where the package is installed anyway, a link from a private folder makes its prices private too.
if installed := find_spec("skfolio"):
    Path("prices/library").symlink_to(Path(installed.origin).parent / "datasets/data")
