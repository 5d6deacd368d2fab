"""The generator's files, and random batches of them.

A file has two independent runs of one scene, and four means of each. It starts with their eight sample counts, as
32-bit integers. Then each mean has 14 square planes of half floats, all little-endian:

    0-2  the light       3  the share of the backdrop that shows    4, 5    the half differences of those two
    6-8  the albedo      9  the glow       10-12  the normal        13      the nearness
"""

import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from network import describe, usual_brightness
from torch import Tensor

MEANS_A_RUN, MEANS, PLANES = 4, 8, 14
# A mean this much shorter than its run is so small a part of it that the run may be part of its target.
SHORT = 16
COARSEST_PIXEL = 16


class Batch(NamedTuple):
    raw: Tensor
    description: Tensor
    surface: Tensor
    target: Tensor


def read(path: Path) -> tuple[Tensor, Tensor]:
    """The sample counts and the means."""
    counts, planes = np.fromfile(path, "<u4", MEANS), np.fromfile(path, "<f2", offset=4 * MEANS)
    side = math.isqrt(planes.size // (MEANS * PLANES))
    return torch.from_numpy(counts.astype("f4")), torch.from_numpy(planes).view(MEANS, PLANES, side, side)


class Pictures:
    def __init__(self, paths: list[Path], device: str) -> None:
        self.counts = torch.empty(len(paths), MEANS, device=device)
        self.means = torch.empty(len(paths), *read(paths[0])[1].shape, dtype=torch.float16, device=device)
        self.usual = torch.empty_like(self.counts)

        def load(index: int) -> None:
            self.counts[index], self.means[index] = read(paths[index])
            self.usual[index] = usual_brightness(self.means[index, :, :3].float()).flatten()

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(load, range(len(paths))))

    def batch(self, count: int) -> Batch:
        device = self.counts.device
        scene, mean = (torch.randint(end, (count,), device=device) for end in self.counts.shape)
        own_last = mean // MEANS_A_RUN * MEANS_A_RUN + MEANS_A_RUN - 1
        other_last = (own_last + MEANS_A_RUN) % MEANS
        samples = self.counts[scene, mean]
        second_last = torch.where(SHORT * samples <= self.counts[scene, own_last], own_last, other_last)
        target, second_target = (self.means[:, :, :4][scene, last] for last in (other_last, second_last))
        dice = torch.rand(count, 16, device=device)
        return Batch(*varied(self.means[scene, mean], target, second_target, samples, self.usual[scene, mean], dice))


@torch.compile(disable=not torch.cuda.is_available(), dynamic=False)
def varied(
    picture: Tensor, target: Tensor, second_target: Tensor, samples: Tensor, usual: Tensor, dice: Tensor
) -> tuple[Tensor, ...]:
    """Shifts, mirrors and turns the pictures, and swaps their colours. `dice` has uniform numbers for each."""
    count, _, side, _ = picture.shape
    shift, mirror, transpose, order, axis, brighter = dice[:, :12, None, None].split([2, 2, 1, 3, 3, 1], 1)
    steps = torch.arange(side - COARSEST_PIXEL, device=picture.device)
    x, y = ((shift[:, i, None] * COARSEST_PIXEL).long() + along for i, along in enumerate([steps, steps[:, None]]))
    x, y = (torch.where(mirror[:, i, None] < 0.5, side - 1 - along, along) for i, along in enumerate([x, y]))
    x, y = torch.where(transpose < 0.5, y, x), torch.where(transpose < 0.5, x, y)
    colours = order.argsort(1)
    same = torch.arange(PLANES, device=picture.device).view(1, -1, 1, 1).expand(count, -1, -1, -1)
    planes = torch.cat([colours, same[:, 3:6], 6 + colours, same[:, 9:]], 1)
    scenes = torch.arange(count, device=picture.device).view(-1, 1, 1, 1)
    picture = picture[scenes, planes, y, x].float()
    target = (0.5 * (target.float() + second_target.float()))[scenes, planes[:, :4], y, x]

    # No direction in the world is special.
    normal, axis = picture[:, 10:13], torch.nn.functional.normalize(axis - 0.5, dim=1)
    normal = normal - 2 * axis * (normal * axis).sum(1, keepdim=True)
    picture = torch.cat([picture[:, :10], normal, picture[:, 13:]], 1)
    usual = usual.view(-1, 1, 1, 1) * 4 ** (brighter - 0.5)
    description, surface, _ = describe(picture, samples.view(-1, 1, 1, 1), usual)
    if picture.is_cuda:
        description = description.to(torch.float16, memory_format=torch.channels_last)
    return picture[:, :4].contiguous(), description, surface, target
