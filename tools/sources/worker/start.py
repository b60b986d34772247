"""Run as a script. It loads this folder as a package, under a name that no project has."""

import importlib
import sys
from pathlib import Path
from types import ModuleType

if __name__ == "__main__":
    if sys.version_info < (3, 9):
        sys.exit(1)
    folder = Path(__file__).resolve().parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != folder]
    package = sys.modules["_toolglass"] = ModuleType("_toolglass")
    package.__path__ = [str(folder)]
    importlib.import_module("_toolglass.serving").Worker().serve()
