"""Two builds of meanlight on real, textured models.  usage: real.py BASELINE OTHER [CASE...]

As race.py, with 128 samples, but each ratio is to the baseline. These models have no converged image, so noise is
relative to the 6x6 block means of all four pictures. scenes/real.json names the files, which go beside it.
"""
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from cases import SCENES, chosen, flags_of, read

WIDTH, HEIGHT, SAMPLES = 1920, 1080, 128


def render(binary: str, case: dict, seed: int) -> tuple[np.ndarray, float]:
    flags = flags_of(case)
    flags += f"--size {WIDTH}x{HEIGHT} --frames {SAMPLES // 4} --spp 4 --seed {seed} --json".split()
    with tempfile.TemporaryDirectory() as folder:
        command = [Path(binary).resolve(), "render", case["scene"], *flags, "-o", f"{folder}/image.exr"]
        report = json.loads(subprocess.run(command, cwd=SCENES, check=True, stdout=subprocess.PIPE).stdout)
        return read(f"{folder}/image.exr"), report["gpu_seconds"]


ratios = []
for name, case in chosen(sys.argv[3:], SCENES / "real.json").items():
    runs = [[render(binary, case, seed) for seed in (1, 2)] for binary in sys.argv[1:3]]
    pooled = np.mean([image for pair in runs for image, _ in pair], axis=0)
    level = pooled.reshape(HEIGHT // 6, 6, WIDTH // 6, 6, 3).mean(axis=(1, 3)).repeat(6, axis=0).repeat(6, axis=1)
    seconds = [min(first, second) for (_, first), (_, second) in runs]
    noise = [np.mean((a - b) ** 2 / 2 / (level ** 2 + 0.01)) for (a, _), (b, _) in runs]
    ratios.append(seconds[0] * noise[0] / (seconds[1] * noise[1]))
    print(f"{name:9} time {seconds[0] / seconds[1]:.2f}x, noise {noise[0] / noise[1]:.2f}x, efficiency {ratios[-1]:.2f}x", flush=True)
if not ratios:
    sys.exit("no case was run")
print(f"geometric mean {np.exp(np.mean(np.log(ratios))):.2f}x, worst {min(ratios):.2f}x")
