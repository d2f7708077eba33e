"""The checkout's Python module, over the library that is being tested."""

import importlib
import os
import sys
from pathlib import Path

from captures import BINARY

BUILD = Path(BINARY).resolve().parent
os.environ["RAILSPINE_LIBRARY"] = str(BUILD / "librailspine.so.0")
sys.path.insert(0, str(Path("python").resolve()))
railspine = importlib.import_module("railspine")
