"""Muon (Jordan et al. 2024) for the 3x3 layers, and Adam (Kingma and Ba 2015) for the rest.

All parameters are treated as one vector, and the layers as one stack of padded matrices, so that a step is a few
kernels. Nothing waits for the host, so it can be recorded in a CUDA graph.
"""

import torch
from torch import Tensor

MUON_RATE, ADAM_RATE, WEIGHT_DECAY, MOMENTUM = 5e-3, 1e-3, 0.01, 0.95
# A gradient is cut to this many times the usual length.
CLIP = 1.5


def orthogonalised(matrices: Tensor) -> Tensor:
    """By five Newton-Schulz steps, with Muon's coefficients."""
    matrices = (matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-20)).bfloat16()
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), matrices, beta=3.4445)
    return matrices.float()


class Optimiser:
    def __init__(self, parameters: list[Tensor]) -> None:
        self.parameters, self.sizes = parameters, [one.numel() for one in parameters]
        values = torch.cat([one.detach().flatten() for one in parameters])
        self.state = {"values": values, "momentum": torch.zeros_like(values), "square": torch.zeros_like(values)}
        self.state |= {name: values.new_zeros(()) for name in ("steps", "usual_length", "skipped")}

        places = torch.arange(len(values), device=values.device).split(self.sizes)
        layers = [own.view(len(one), -1) for own, one in zip(places, parameters, strict=True) if one.shape[2:] == (3, 3)]
        # The padding points just past the vector's end.
        self.places = torch.full((len(layers), *map(max, zip(*(one.shape for one in layers), strict=True))), len(values))
        self.places = self.places.to(values.device)
        for padded, layer in zip(self.places, layers, strict=True):
            padded[: layer.shape[0], : layer.shape[1]] = layer
        self.places_back = torch.full((len(values) + 1,), -1, device=values.device)
        self.places_back[self.places.flatten()] = torch.arange(self.places.numel(), device=values.device)

    @torch.no_grad()
    def step(self, gradient: Tensor, rate: Tensor) -> None:
        """`rate` is a factor on the learning rates. A gradient that has overflowed moves nothing."""
        values, momentum, square, steps, usual_length, skipped = self.state.values()
        length = gradient.norm()
        is_sound = length.isfinite()
        skipped += ~is_sound
        kept = torch.where(steps > 0, torch.minimum(length, CLIP * usual_length), length)
        gradient = torch.where(is_sound, gradient * kept / (length + 1e-20), 0)
        steps += is_sound
        usual_length.lerp_(torch.where(is_sound, kept, usual_length), 1 / steps.clamp(1, 100))
        momentum.lerp_(gradient, 1 - MOMENTUM)
        square.lerp_(gradient.square(), 1 / steps.clamp(1, 500))

        ahead = torch.nn.functional.pad(gradient.lerp(momentum, MOMENTUM), (0, 1))
        back = self.places_back[:-1]
        muon = MUON_RATE * (orthogonalised(ahead[self.places]).flatten()[back] + WEIGHT_DECAY * values)
        values -= is_sound * rate * torch.where(back >= 0, muon, ADAM_RATE * momentum / (square.sqrt() + 1e-12))
        self.publish()

    @torch.no_grad()
    def publish(self) -> None:
        for parameter, own in zip(self.parameters, self.state["values"].split(self.sizes), strict=True):
            parameter.copy_(own.view_as(parameter))
