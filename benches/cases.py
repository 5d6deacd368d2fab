"""The benchmark's cases and their converged images. CASES and REFERENCES name others."""
import json
import os
import sys
from pathlib import Path

LIST = Path(os.environ.get("CASES", Path(__file__).parent / "scenes/cases.json")).resolve()
REFERENCES = Path(os.environ.get("REFERENCES", Path(__file__).parent / "references"))


def chosen(names: list[str]) -> dict[str, dict]:
    """The named cases. With no names, all but those whose sky has not been fetched."""
    cases = json.loads(LIST.read_text())
    if unknown := [name for name in names if name not in cases]:
        sys.exit(f"{LIST} has no {', '.join(unknown)}. It has {', '.join(cases)}")
    ready = {}
    for name in names or cases:
        sky = cases[name].get("env")
        if not isinstance(sky, str) or (LIST.parent / sky).exists():
            ready[name] = cases[name]
            continue
        print(f"NOT RUN: {name} needs {LIST.parent / sky}. See docs/performance.md", file=sys.stderr)
        if names:
            sys.exit(1)
    return ready
