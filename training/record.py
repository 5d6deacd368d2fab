"""Records what PyTorch makes of parts of some pictures, for the test in src/render/denoise/ that holds the GLSL against it.

The file has little-endian half floats. For each picture they are the sample count, the 14 planes of pictures.py, the 4 of
the result, and 4 of what rounding took from that. Without those, it could not be told from a mean that has nearly converged.
"""

from pathlib import Path

import network
import pictures
import torch
from torch import Tensor

FIXTURE = Path(__file__).resolve().parent.parent / "tests/fixtures/denoised-by-pytorch.f16"
# Odd at each level that is halved.
WIDTH, HEIGHT = 49, 33
# The fade treats each of these ranges of sample counts in its own way.
COUNTS = (
    range(1, 2),
    range(2, network.FEWEST_AUXILIARY_SAMPLES + 1),
    range(network.FEWEST_AUXILIARY_SAMPLES + 1, network.MANY_SAMPLES + 1),
    range(network.MANY_SAMPLES + 1, network.MOST_SAMPLES_TRAINED + 1),
)


def middle(planes: Tensor) -> Tensor:
    top, left = (planes.shape[-2] - HEIGHT) // 2, (planes.shape[-1] - WIDTH) // 2
    return planes[..., top : top + HEIGHT, left : left + WIDTH].float()


def variety(picture: Tensor) -> float:
    """Highest for a picture that has a model, a backdrop and something that glows."""
    return float(picture[:, 3].std() + (picture[:, 9] > 0).float().std())


def record_of(denoiser: network.Denoiser, means: list[tuple[Tensor, Tensor]], counts: range) -> Tensor:
    fitting = [(samples, picture) for samples, picture in means if int(samples) in counts]
    for samples, picture in sorted(fitting, key=lambda mean: variety(mean[1]), reverse=True):
        clean = denoiser.denoise(picture, samples.view(1, 1, 1, 1))
        change = clean - picture[:, :4]
        # It must be one that balance.comp leaves alone, since that has nothing to learn and so is not done here.
        if abs(change[:, :3].sum()) < 0.005 * picture[:, :3].sum() and change.abs().max() > 1e-3:
            return torch.cat([samples.view(1), picture.flatten(), clean.flatten(), (clean - clean.half()).flatten()])
    raise ValueError(f"no picture of {counts[0]} to {counts[-1]} samples is fit for the record: render more scenes")


@torch.no_grad()
def write(paths: list[Path], weights: Path, fixture: Path) -> None:
    means = [(count, middle(mean)[None]) for path in paths for count, mean in zip(*pictures.read(path), strict=True)]
    denoiser = network.Denoiser()
    denoiser.load(weights)
    torch.cat([record_of(denoiser, means, counts) for counts in COUNTS]).numpy().astype("<f2").tofile(fixture)
