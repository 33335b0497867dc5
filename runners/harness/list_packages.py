"""Prints the installed distributions as JSON. Python 3.6 has no importlib.metadata."""

import glob
import json
import os
import sys

if __name__ == "__main__":
    folders = [found for path in reversed(sys.path) for found in glob.glob(os.path.join(path, "*-*.*-info"))]
    stems = [os.path.splitext(os.path.basename(folder))[0].split("-") for folder in folders]
    print(json.dumps({stem[0]: stem[1] for stem in stems}))
