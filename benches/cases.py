"""The benchmark's cases and their converged images. CASES and REFERENCES name others."""
import json
import os
import sys
from pathlib import Path

import numpy as np
import OpenEXR

SCENES = Path(__file__).resolve().parent / "scenes"
LIST = Path(os.environ.get("CASES", SCENES / "cases.json")).resolve()
REFERENCES = Path(os.environ.get("REFERENCES", Path(__file__).parent / "references"))


def chosen(names: list[str], path: Path = LIST) -> dict[str, dict]:
    """The named cases. With no names, all but those whose files have not been fetched."""
    cases = json.loads(path.read_text())
    if unknown := [name for name in names if name not in cases]:
        sys.exit(f"{path} has no {', '.join(unknown)}. It has {', '.join(cases)}")
    ready = {}
    for name in names or cases:
        # What is built in has no ending.
        files = [path.parent / value for value in cases[name].values() if isinstance(value, str) and Path(value).suffix]
        if missing := [str(file) for file in files if not file.exists()]:
            print(f"NOT RUN: {name} needs {' and '.join(missing)}. See docs/performance.md", file=sys.stderr)
            if names:
                sys.exit(1)
        else:
            ready[name] = cases[name]
    return ready


def flags_of(case: dict) -> list[str]:
    return [f"--{key}={','.join(map(str, np.ravel(value)))}" for key, value in case.items() if key != "scene"]


def read(path: Path | str) -> np.ndarray:
    channels = OpenEXR.File(str(path)).channels()
    return (channels.get("RGB") or channels["RGBA"]).pixels[..., :3].astype(float)
