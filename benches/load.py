"""Time and memory until a model has been traced once.  usage: load.py PATH/TO/meanlight [MODEL...]

With no model it makes two hilly terrains, of 0.5 and 5 million distinct triangles. Needs numpy and Linux.
"""
import json
import os
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np


def write_terrain(path: Path, triangles: int) -> None:
    side = round((triangles / 2) ** 0.5) + 1
    x, z = np.meshgrid(*[np.linspace(-1, 1, side, dtype=np.float32)] * 2)
    positions = np.stack([x, 0.1 * np.sin(9 * x) * np.cos(7 * z) + 0.01 * np.sin(90 * x * z), z], axis=-1).tobytes()
    first = np.arange(side * side, dtype=np.uint32).reshape(side, side)[:-1, :-1, None]
    indices = (first + np.array([0, side, 1, 1, side, side + 1], np.uint32)).tobytes()
    document = json.dumps({
        "asset": {"version": "2.0"},
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
        "accessors": [
            {"bufferView": 0, "type": "VEC3", "componentType": 5126, "count": side * side},
            {"bufferView": 0, "byteOffset": len(positions), "type": "SCALAR", "componentType": 5125, "count": len(indices) // 4},
        ],
        "bufferViews": [{"buffer": 0, "byteLength": len(positions + indices)}],
        "buffers": [{"byteLength": len(positions + indices)}],
    }).encode()
    chunks = [(b"JSON", document + b" " * (-len(document) % 4)), (b"BIN\0", positions + indices)]
    body = b"".join(struct.pack("<I", len(data)) + kind + data for kind, data in chunks)
    path.write_bytes(b"glTF" + struct.pack("<II", 2, 12 + len(body)) + body)


def measure(binary: str, model: Path, output: Path) -> None:
    runs = []
    # The first run fills the driver's shader cache.
    for _ in range(3):
        start = time.perf_counter()
        process = subprocess.Popen([binary, "render", model, "--size", "8x8", "--frames", "1", "-o", output], stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{model} did not render")
        runs.append((time.perf_counter() - start, usage.ru_maxrss / 1000))
    seconds, peak = min(runs[1:])
    lines = subprocess.check_output([binary, "info", model], text=True).splitlines()
    facts = {name: value.strip() for name, _, value in (line.partition(" ") for line in lines)}
    print(f"{model.name}: {facts['triangles']} triangles, {seconds:.2f} s, peak {peak:.0f} MB, scene {facts['memory'].split(' on')[0]}")


with tempfile.TemporaryDirectory() as folder:
    models = [Path(name) for name in sys.argv[2:]]
    for count in [] if models else [500_000, 5_000_000]:
        models.append(Path(folder, f"terrain-{count}.glb"))
        write_terrain(models[-1], count)
    for model in models:
        measure(sys.argv[1], model, Path(folder, "picture.exr"))
