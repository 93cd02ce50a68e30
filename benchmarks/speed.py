"""Every verb through every interface, then folders against their floors, in one run.

python benchmarks/speed.py [--files 5000] [--only interfaces|scaling]
"""

import argparse
import tempfile
from pathlib import Path

import interfaces
import scaling
from measuring import keep_memory

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=5000, help="in the folder of thumbnails")
    parser.add_argument("--only", choices=["interfaces", "scaling"])
    options = parser.parse_args()
    keep_memory()
    with tempfile.TemporaryDirectory() as scratch:
        if options.only != "scaling":
            interfaces.compare(Path(scratch), options.files)
        if options.only != "interfaces":
            scaling.compare(Path(scratch))
