"""`python -m bench [NAME ...]`"""

import argparse
import importlib
import os
import pkgutil
import platform
import sqlite3
import sys

from . import BenchError, measurements


def main() -> None:
    known = [module.name for module in pkgutil.iter_modules(measurements.__path__)]
    parser = argparse.ArgumentParser(prog="python -m bench", description="Measure a real turnlog daemon.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(known)}; all by default")
    names = parser.parse_args().names or known
    if unknown := [name for name in names if name not in known]:
        parser.error(f"there is no measurement {unknown[0]!r}; choose from {', '.join(known)}")

    print(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, "
        f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    )
    for name in names:
        module = importlib.import_module(f"{measurements.__name__}.{name}")
        print(f"\n{name}: {module.__doc__}", flush=True)
        try:
            for figure in module.measure():
                print(f"  {figure.name:<38}{figure.value:>12,.2f} {figure.unit}", flush=True)
        except BenchError as error:
            sys.exit(f"{name} failed: {error}")


main()
