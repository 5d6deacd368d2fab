"""Records what PyTorch makes of part of one picture, for the test in src/render/denoise/ that holds the GLSL against it.

The file has little-endian half floats: the sample count, the 14 planes of pictures.py, and the 4 of the result.
"""

from pathlib import Path

import network
import pictures
import torch
from torch import Tensor

FIXTURE = Path(__file__).resolve().parent.parent / "tests/fixtures/denoised-by-pytorch.f16"
# Odd at most levels.
WIDTH, HEIGHT = 61, 43
MOST_SAMPLES = 16


def middle(planes: Tensor) -> Tensor:
    top, left = (planes.shape[-2] - HEIGHT) // 2, (planes.shape[-1] - WIDTH) // 2
    return planes[..., top : top + HEIGHT, left : left + WIDTH].float()


def variety(counted: tuple[Tensor, Tensor]) -> float:
    """Highest for a noisy picture that has both a model and a backdrop."""
    samples, picture = counted
    return float(picture[:, 3].std()) if 1 < samples <= MOST_SAMPLES else -1.0


@torch.no_grad()
def write(paths: list[Path], weights: Path, fixture: Path) -> None:
    means = (pair for path in paths for pair in zip(*pictures.read(path), strict=True))
    denoiser = network.Denoiser()
    denoiser.load(weights)
    for samples, picture in sorted(((count, middle(mean)[None]) for count, mean in means), key=variety, reverse=True):
        clean = denoiser.denoise(picture, samples.view(1, 1, 1, 1))
        # It must be one that balance.comp leaves alone, since that has nothing to learn and so is not done here.
        if abs(clean[:, :3].sum() / picture[:, :3].sum() - 1) < 0.005:
            break
    torch.cat([samples.view(1), picture.flatten(), clean.flatten()]).numpy().astype("<f2").tofile(fixture)
