"""Measurements that run outside CI."""

import os
from pathlib import Path

ROOT = Path(__file__).parent.parent
# The processes that are measured must run this checkout, whichever one is installed.
os.environ["PYTHONPATH"] = str(ROOT)
