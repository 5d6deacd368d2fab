"""The denoiser in PyTorch, step for step as shaders/denoise/ has it up to balance.comp.

The comments there say why. A picture is a tensor of 14 channels: see pictures.py.
"""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

WEIGHTS = Path(__file__).resolve().parent.parent / "src/render/denoise/weights.f16"
# As PLANES in src/render/denoise/chain.rs, times four.
CHANNELS = (24, 48, 64, 80, 96)
DESCRIPTION_CHANNELS, FINEST_RESULTS, COARSE_KERNEL_CHANNELS = 24, 32, 16
DARK, DARK_ALBEDO, LEAST_NOISE, MOST_SAMPLES_TRAINED = 1 / 256, 0.03, 5e-4, 4096
FEWEST_AUXILIARY_SAMPLES = 16
UNSEEN, FADING_NOISE, FADED_NOISE, MANY_SAMPLES, PLAIN_NOISE = 1 / 512, 1e-3, 3e-4, 1024, 0.05


def brightness(colour: Tensor) -> Tensor:
    return colour[:, :3].mean(1, keepdim=True)


def usual_brightness(light: Tensor) -> Tensor:
    value = brightness(light).clamp(min=0)
    roots, count = (value**0.25).sum((2, 3), keepdim=True), (value > 0).sum((2, 3), keepdim=True)
    return torch.where(count > 0, roots / count.clamp(min=1), 1) ** 4


def around(planes: Tensor, radius: int) -> Tensor:
    return functional.avg_pool2d(functional.pad(planes, [radius] * 4, mode="replicate"), 2 * radius + 1, 1)


def squashed(value: Tensor) -> Tensor:
    return 0.5 * value.sign() * value.abs().clamp(max=1e6).log1p()


def describe(picture: Tensor, samples: Tensor, usual: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Returns the description, the logarithm of the albedo with the glow, and the two kinds of noise for the fade."""
    raw, differences, surface, shape = picture.split([4, 2, 4, 4], 1)
    surface = surface.clamp(min=0)
    unpaired = torch.where(samples > 1, samples % 2 / samples, 0)
    error = (differences - unpaired * torch.cat([brightness(raw), raw[:, 3:]], 1)).abs()
    error = torch.cat([error[:, :1] / usual, error[:, 1:]], 1)
    scaled = torch.cat([raw[:, :3] / usual, raw[:, 3:]], 1)
    scaled_around, noise, shape_around = around(scaled, 1), around(error, 2), around(shape, 1)
    albedo_around = around(brightness(surface), 1)

    glow, own_brightness = (surface[:, 3:] / usual).clamp(max=1e9), brightness(scaled)
    local_brightness = brightness(scaled_around).clamp(min=0) + DARK
    unit, backdrop_unit = noise[:, :1] + LEAST_NOISE * local_brightness, noise[:, 1:] + LEAST_NOISE
    log_albedo = (surface[:, :3] + DARK_ALBEDO).log()
    albedo_detail = (brightness(surface) - albedo_around) / (albedo_around + DARK_ALBEDO)
    bend_in_depth = (shape[:, 3:] - shape_around[:, 3:]) / shape_around[:, 3:].clamp(min=1e-30)
    description = [
        0.35 * (scaled[:, :3].clamp(0, 1e9) + DARK).log(),
        scaled[:, 3:].clamp(-1, 2),
        squashed((scaled - scaled_around)[:, :3] / unit),
        squashed((scaled - scaled_around)[:, 3:] / backdrop_unit),
        (error[:, :1] / (own_brightness.abs() + DARK)).clamp(max=2),
        0.35 * (unit / local_brightness).log() + 1,
        0.2 * (backdrop_unit / LEAST_NOISE).log(),
        (0.25 * samples.clamp(max=MOST_SAMPLES_TRAINED).log() - 1).expand_as(unit),
        0.7 * log_albedo + 1,
        0.25 * (glow / DARK).log1p(),
        shape[:, :3],
        squashed(50 * bend_in_depth),
        squashed(albedo_detail * local_brightness / unit),
        squashed((own_brightness - glow) / unit),
        squashed(error[:, :1] / unit),
        squashed(10 * (shape - shape_around)[:, :3].square().sum(1, keepdim=True).sqrt()),
    ]
    all_noise = torch.where(samples > 1, noise[:, :1], (own_brightness - glow).abs())
    may_glow = torch.where(samples > FEWEST_AUXILIARY_SAMPLES, around(surface[:, 3:], 1), surface[:, 3:]) > 0
    reflected_noise = torch.where(may_glow, 0, error[:, :1])
    relative_noise = torch.maximum(torch.cat([all_noise, reflected_noise], 1) / local_brightness, noise[:, 1:])
    return torch.cat(description, 1), torch.cat([log_albedo, glow], 1), relative_noise.clamp(max=1e3)


def halved(planes: Tensor) -> Tensor:
    return functional.avg_pool2d(planes, 2, ceil_mode=any(side % 2 for side in planes.shape[2:]))


def doubled(planes: Tensor) -> Tensor:
    count, channels, height, width = planes.shape
    return planes[:, :, :, None, :, None].expand(-1, -1, -1, 2, -1, 2).reshape(count, channels, 2 * height, 2 * width)


def filtered(logits: Tensor, values: Tensor, coarser: Tensor | None, radius: int) -> Tensor:
    height, width = values.shape[2:]
    reach = range(-radius, radius + 1)
    offsets = [(x, y) for y in reach for x in reach if abs(x * y) < 4]
    padded = functional.pad(values, [radius] * 4)
    taps = [padded[:, :, radius + y : radius + y + height, radius + x : radius + x + width] for x, y in offsets]
    logits = logits[:, 4 * (coarser is None) : 4 + len(offsets)].float()
    weights = list((logits - logits.detach().amax(1, keepdim=True)).exp().split(1, 1))
    if coarser is not None:
        padded = functional.pad(doubled(coarser), [1] * 4)
        corners = [(0, 0), (1, 0), (0, 1), (1, 1)]
        taps = [padded[:, :, 2 * y : 2 * y + height, 2 * x : 2 * x + width] for x, y in corners] + taps
        columns, rows = (torch.arange(side, device=values.device) for side in (width, height))
        for corner, (x, y) in enumerate(corners):
            weights[corner] = weights[corner] * (0.5 + (columns + x) % 2) * (0.5 + (rows[:, None] + y) % 2)
    total, weighted = weights[0], weights[0] * taps[0]
    for weight, tap in zip(weights[1:], taps[1:], strict=True):
        total, weighted = total + weight, weighted + weight * tap
    return weighted / total


def filtered_at_all_levels(results: list[Tensor], planes: Tensor) -> Tensor:
    values = [planes]
    for _ in CHANNELS[1:]:
        values.append(halved(values[-1]))
    coarser = None
    for level in range(len(CHANNELS) - 1, 0, -1):
        coarser = filtered(results[level], values[level], coarser, 1)
    return filtered(results[0], values[0], coarser, 2)


def cleaned(results: list[Tensor], raw: Tensor, surface: Tensor) -> Tensor:
    """The clean light and share of the backdrop."""
    trusts, log_shading = results[0][:, 25:].float().clamp(-10, 10).split([3, 4], 1)
    albedo_trust, glow_trust, backdrop_trust = trusts.split(1, 1)
    albedo = (surface[:, :3] * albedo_trust.sigmoid()).exp()
    seen = albedo + glow_trust.exp() * surface[:, 3:] * albedo / brightness(albedo)
    sketch = log_shading.exp() * torch.cat([seen, torch.ones_like(albedo_trust)], 1)
    filtered_raw, filtered_sketch = filtered_at_all_levels(results, torch.cat([raw, sketch], 1)).split(4, 1)
    light, backdrop = (sketch / (filtered_sketch + 1e-20) * filtered_raw).split([3, 1], 1)
    return torch.cat([light, raw[:, 3:].lerp(backdrop, backdrop_trust.sigmoid())], 1)


def share_denoised_at(noise: Tensor, samples: Tensor) -> Tensor:
    lateness = samples / MANY_SAMPLES
    late_square = noise.square() / lateness.clamp(min=1)
    share = (late_square - FADED_NOISE**2).clamp(min=0) / (late_square + FADING_NOISE**2)
    quietness = PLAIN_NOISE**2 / (noise.square() + PLAIN_NOISE**2)
    return share * (1 - 0.5 * quietness * (lateness - 1).clamp(0, 1))


class Denoiser(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        finer = (DESCRIPTION_CHANNELS, *CHANNELS[:-1])
        results = (FINEST_RESULTS, *(COARSE_KERNEL_CHANNELS + channels for channels in CHANNELS[:-1]))
        shapes = []
        for before, channels in zip(finer, CHANNELS, strict=True):
            shapes += [(before, channels, 3), (channels, channels, 3)]
        for level, channels in reversed(list(enumerate(CHANNELS))):
            shapes += [(channels, channels, 3)] * (2 if level + 1 < len(CHANNELS) else 0)
            shapes += [(channels, results[level], 1)]
        # In the order in which they run.
        self.layers = nn.ModuleList(nn.Conv2d(*shape, padding="same") for shape in shapes)
        with torch.no_grad():
            for weight, bias in self.weights_and_biases():
                nn.init.kaiming_normal_(weight, nonlinearity="relu")
                bias.zero_()
                # It starts as a plain blur, with a sketch that is nearly flat.
                if weight.shape[-1] == 1:
                    weight[: FINEST_RESULTS if weight.shape[1] == CHANNELS[0] else COARSE_KERNEL_CHANNELS] *= 0.05
                    weight *= 0.5

    def weights_and_biases(self) -> list[tuple[Tensor, Tensor]]:
        parameters: list[Tensor] = list(self.parameters())
        return list(zip(parameters[::2], parameters[1::2], strict=True))

    def forward(self, planes: Tensor) -> list[Tensor]:
        """The results of each level, from the finest on, for a description."""
        layers, encoded = iter(self.layers), []
        for level in range(len(CHANNELS)):
            planes = next(layers)(halved(planes) if level > 0 else planes).relu()
            planes = next(layers)(planes).relu()
            encoded.append(planes)
        results = [next(layers)(encoded.pop())]
        for planes in reversed(encoded):
            coarser = functional.interpolate(results[0][:, COARSE_KERNEL_CHANNELS:], scale_factor=2.0)
            planes = (next(layers)(planes) + coarser[:, :, : planes.shape[2], : planes.shape[3]]).relu()
            planes = next(layers)(planes).relu()
            results.insert(0, next(layers)(planes))
        return results

    def denoise(self, picture: Tensor, samples: Tensor) -> Tensor:
        """With the safeguards of finish.comp, which are not trained."""
        description, surface, noise = describe(picture, samples, usual_brightness(picture))
        raw, results = picture[:, :4], self(description)
        clean = cleaned(results, raw, surface)
        is_clear_or_opaque = (raw[:, 3:] == 0) | (raw[:, 3:] == 1)
        share_seen = ((clean - raw)[:, 3:].abs() / UNSEEN - 1).clamp(0, 1)
        clean[:, 3:] = raw[:, 3:].lerp(clean[:, 3:], torch.where(is_clear_or_opaque, share_seen, 1))

        is_black = (raw[:, :3] == 0).all(1, keepdim=True) & (surface[:, 3:] == 0)
        noise = torch.cat([noise, torch.ones_like(noise[:, :1])], 1)
        all_noise, reflected_noise, within = filtered_at_all_levels(results, noise).split(1, 1)
        noise = torch.where(is_black, reflected_noise, all_noise) / within.clamp(min=1e-20)
        return raw + share_denoised_at(noise, samples) * (clean - raw)

    def save(self, path: Path) -> None:
        """In the order that convolve.comp loads them in."""
        parts = []
        for weight, bias in self.weights_and_biases():
            outputs, inputs, side, _ = weight.shape
            groups = weight.reshape(outputs // 8, 8, inputs // 4, 4, side, side).permute(0, 2, 5, 4, 3, 1)
            parts.append(torch.cat([bias.reshape(-1, 8), groups.flatten(1)], 1).flatten())
        torch.cat(parts).detach().cpu().numpy().astype("<f2").tofile(path)

    @torch.no_grad()
    def load(self, path: Path) -> None:
        rest = torch.from_numpy(np.fromfile(path, "<f2")).float()
        for weight, bias in self.weights_and_biases():
            outputs, inputs, side, _ = weight.shape
            own, rest = rest.tensor_split([weight.numel() + outputs])
            biases, groups = own.reshape(outputs // 8, -1).tensor_split([8], 1)
            bias.copy_(biases.flatten())
            weight.copy_(groups.reshape(-1, inputs // 4, side, side, 4, 8).permute(0, 5, 1, 4, 3, 2).reshape(weight.shape))
