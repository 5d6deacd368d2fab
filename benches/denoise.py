"""meanlight's denoiser beside Intel Open Image Denoise on the same noisy pictures, and beside the raw mean on quiet ones.

  denoise.py render PATH/TO/meanlight FOLDER [CASE...]    on any device; leaves FOLDER/CASE.npz
  denoise.py score FOLDER                                 where OIDN_LIB names libOpenImageDenoise.so.2
  denoise.py harm PATH/TO/meanlight FOLDER [CASE...]      the cases of scenes/quiet.json; keeps their references in FOLDER

The error is the MSE of sqrt(x / (1 + x)). Two independent references take their own noise out of it. SIZE and
REFERENCE (samples) change the work.
"""
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from cases import LIST, SCENES, chosen, flags_of, read

SAMPLES = 4, 32, 256
QUIET_SAMPLES = 1, 4, 16, 64, 256, 1024
# In a process of its own: numpy may load a libstdc++ that is too old for the library.
OIDN = """
import ctypes as c, sys
lib, width, height, is_clean = c.CDLL(sys.argv[1]), *map(int, sys.argv[2:])
lib.oidnNewDevice.restype = lib.oidnNewFilter.restype = c.c_void_p
device = c.c_void_p(lib.oidnNewDevice(1))
lib.oidnCommitDevice(device)
ray_tracing, size = c.c_void_p(lib.oidnNewFilter(device, b"RT")), 12 * width * height
images = {name: c.create_string_buffer(sys.stdin.buffer.read(size), size) for name in (b"color", b"albedo", b"normal", b"output")}
for name, image in images.items():
    lib.oidnSetSharedFilterImage(ray_tracing, name, image, 3, *map(c.c_size_t, (width, height, 0, 0, 0)))
lib.oidnSetFilterBool(ray_tracing, b"hdr", True)
lib.oidnSetFilterBool(ray_tracing, b"cleanAux", is_clean)
lib.oidnCommitFilter(ray_tracing)
lib.oidnExecuteFilter(ray_tracing)
if lib.oidnGetDeviceError(device, c.byref(message := c.c_char_p())):
    sys.exit(message.value.decode())
sys.stdout.buffer.write(images[b"output"].raw)
"""


def oidn(images: dict[str, np.ndarray], samples: int, surface_samples: int, is_clean: bool) -> np.ndarray:
    colour, normals = images[f"raw{samples}"], images[f"normals{surface_samples}"]
    normals = np.where(normals.any(axis=2, keepdims=True), 2 * normals - 1, 0)
    data = np.stack([colour, images[f"albedo{surface_samples}"], normals]).astype("f4").tobytes()
    numbers = colour.shape[1], colour.shape[0], int(is_clean)
    command = [sys.executable, "-S", "-c", OIDN, os.environ["OIDN_LIB"], *map(str, numbers)]
    output = subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout
    return np.frombuffer(output, "f4").reshape(colour.shape).clip(0)


def picture(binary: Path, folder: Path, case: dict, samples: int, *more: str) -> np.ndarray:
    spp = min(samples, 4)
    flags = [*flags_of(case), "--spp", str(spp), "--frames", str(samples // spp), *more]
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([binary, "render", case["scene"], *flags, "-o", f"{scratch}/image.exr"], cwd=folder, check=True)
        return read(f"{scratch}/image.exr").clip(0, 65504)


def references(binary: Path, folder: Path, case: dict, size: str, samples: int) -> dict[str, np.ndarray]:
    return {f"reference{seed}": picture(binary, folder, case, samples, size, f"--seed={seed}") for seed in (1, 2)}


def render(binary: Path, out: Path, names: list[str]) -> None:
    cases = {name: (path.parent, case) for path in (LIST, SCENES / "real.json") for name, case in chosen([], path).items()}
    if unknown := [name for name in names if name not in cases]:
        sys.exit(f"{', '.join(unknown)} cannot be run. These can: {', '.join(cases)}")
    kinds = {"raw": [], "ours": ["--denoise"], "albedo": ["--view=albedo"], "normals": ["--view=normals"]}
    size = f"--size={os.environ.get('SIZE', '480x270')}"
    out.mkdir(exist_ok=True)
    for name in names or cases:
        images = {f"{kind}{n}": picture(binary, *cases[name], n, size, *flags) for kind, flags in kinds.items() for n in SAMPLES}
        images |= references(binary, *cases[name], size, int(os.environ.get("REFERENCE", "4096")))
        np.savez_compressed(out / name, allow_pickle=False, **{key: image.astype("f2") for key, image in images.items()})


def error(image: np.ndarray, images: dict[str, np.ndarray]) -> float:
    shown, first, second = (np.sqrt(one / (1 + one)) for one in (image, images["reference1"], images["reference2"]))
    return float(np.mean((shown - first) * (shown - second)))


def score(out: Path) -> None:
    """OIDN's best is the least error with the albedo and normals of the same samples, or of the most, taken as clean or not."""
    ratios = []
    for path in sorted(out.glob("*.npz")):
        images = {name: image.astype(float) for name, image in np.load(path).items()}
        for n in SAMPLES:
            raw, ours = (error(images[f"{kind}{n}"], images) for kind in ("raw", "ours"))
            peer = [error(oidn(images, n, *choice), images) for choice in [(n, False), (SAMPLES[-1], False), (SAMPLES[-1], True)]]
            ratios.append([ours / peer[0], ours / min(peer), ours / raw])
            gains = f"ours {raw / ours:6.1f}, OIDN {raw / peer[0]:6.1f}, at its best {raw / min(peer):6.1f}"
            print(f"{path.stem:9} {n:4} samples, times less error than the mean: {gains}", flush=True)
    for other, column in zip(["OIDN's", "OIDN's best", "the mean's"], np.transpose(ratios), strict=True):
        print(f"error over {other}: geometric mean {np.exp(np.mean(np.log(column))):.2f}, worst {column.max():.2f}")


def harm(binary: Path, out: Path, names: list[str]) -> None:
    """Pictures with little noise but that of their edges, which a denoiser easily makes worse."""
    sides, samples = os.environ.get("SIZE", "64x40"), int(os.environ.get("REFERENCE", "8192"))
    size = f"--size={sides}"
    out.mkdir(exist_ok=True)
    print(f"{'error over the raw mean, at':28}{''.join(f'{n:7}' for n in QUIET_SAMPLES)} samples")
    for name, case in chosen(names, SCENES / "quiet.json").items():
        if not (path := out / f"{name}-{sides}-{samples}.npz").exists():
            np.savez(path, allow_pickle=False, **references(binary, SCENES, case, size, samples))
        images = dict(np.load(path))
        raw, ours = (
            np.array([error(picture(binary, SCENES, case, n, size, flag), images) for n in QUIET_SAMPLES])
            for flag in ("--no-denoise", "--denoise")
        )
        print(f"{name:28}{''.join(f'{ratio:7.2f}' for ratio in ours / raw)}", flush=True)


match sys.argv[1:]:
    case ["render", binary, folder, *names]:
        render(Path(binary).resolve(), Path(folder), names)
    case ["score", folder]:
        score(Path(folder))
    case ["harm", binary, folder, *names]:
        harm(Path(binary).resolve(), Path(folder), names)
    case _:
        sys.exit(__doc__)
