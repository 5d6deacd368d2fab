"""Trains the denoiser from nothing: renders the scenes, fits the network, and writes its weights and the test's record.

    cargo build --release --features training --example training_pictures && python training/train.py WORK_FOLDER

It keeps its state in the folder, and goes on from there when it is run again. With --seconds it stops by itself, for
machines that allow only short jobs, and exits with 3 if there is more to do.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import network
import record
import torch
from optimiser import Optimiser
from pictures import Batch, Pictures
from torch import Tensor

ROOT = Path(__file__).resolve().parent.parent
SEED = 0
# One scene in this many is never trained on.
HELD_OUT = 25
STEPS_A_REPORT = 2000
# It keeps the gradients of half floats from vanishing.
LOSS_SCALE = 512
WARM_UP_STEPS = 1000
# Harm counts this many times more, once a third of the steps are done. A new network harms most pictures, so from the
# start it would be driven towards kernels that change nothing.
MOST_CAUTION = 2
# Nothing else holds back the logit of a kernel that is saturated, and half floats overflow.
LARGEST_FREE_RESULT = 30


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--generator", type=Path, default=ROOT / "target/release/examples/training_pictures")
    parser.add_argument("--seconds", type=int, default=10**6)
    parser.add_argument("--scenes", type=int, default=1300)
    parser.add_argument("--side", type=int, default=192, help="of each picture, a multiple of 16")
    parser.add_argument("--most-samples", type=int, default=4096)
    parser.add_argument("--steps", type=int, default=84_000)
    parser.add_argument("--batch", type=int, default=24)
    parser.add_argument("--weights", type=Path, default=network.WEIGHTS)
    parser.add_argument("--record", type=Path, default=record.FIXTURE)
    return parser.parse_args()


def toned(light: Tensor) -> Tensor:
    """Much as the eye weighs errors. The logarithm keeps highlights from counting for nothing."""
    positive = light.clamp(min=0)
    return ((positive + 2e-4) / (1 + positive)).sqrt() + 0.04 * positive.log1p() + (light - positive)


def error(picture: Tensor, target: Tensor, dice: Tensor) -> Tensor:
    """The logarithm of each picture's MSE, so that halving the error counts the same in a clean picture as in a noisy one."""
    # A picture of little but lamps is seen at a far higher exposure than its usual brightness suggests.
    stops = 4 * (dice[:, :1] - 0.5) + 40 * (dice[:, :1] - 0.88).clamp(min=0)
    exposure, backdrop = 0.3 * 2**stops, (1.3 * dice[:, 1:] - 0.4).clamp(min=0)
    shown, wanted = (toned(exposure * one[:, :3] + backdrop * one[:, 3:]) for one in (picture, target))
    squares = (shown - wanted).square().mean(1) + 0.1 * (picture - target)[:, 3].square()
    return (squares.mean((1, 2)) + 5e-8).log()


@torch.compile(disable=not torch.cuda.is_available(), dynamic=False)
def loss_and_gain(denoiser: network.Denoiser, batch: Batch, dice: Tensor, caution: Tensor) -> tuple[Tensor, Tensor]:
    with torch.autocast("cuda", torch.float16, enabled=dice.is_cuda):
        results = denoiser(batch.description)
    clean = network.cleaned(results, batch.raw, batch.surface)
    own_error = error(clean, batch.target, dice)
    # Dropping fireflies would lower the error, and darken the picture.
    light, true_light = (one[:, :3].mean((1, 2, 3)).clamp(min=0) + 1e-4 for one in (clean, batch.target))
    light_lost = ((light / true_light).log() / 0.015).square().log1p()
    gain = error(batch.raw, batch.target, dice) - own_error
    excess = torch.stack([(one.float().abs() - LARGEST_FREE_RESULT).relu().mean() for one in results]).sum()
    return (own_error + caution * (-gain).relu() + 0.05 * light_lost).mean() + 0.1 * excess, gain.detach().mean()


def replayable(step: Callable[[], None]) -> Callable[[], None]:
    """On a GPU, a step's thousand small kernels are launched as one graph. Recording it takes three steps."""
    if not torch.cuda.is_available():
        return step
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            torch.cuda.synchronize()
            step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay


class Training:
    def __init__(self, paths: list[Path], batch: int) -> None:
        device = "cuda" if torch.cuda.is_available() else "cpu"
        torch.manual_seed(SEED)
        torch.backends.cudnn.benchmark = True
        self.held_out = Pictures(paths[::HELD_OUT], device)
        self.pictures = Pictures([path for index, path in enumerate(paths) if index % HELD_OUT], device)
        self.denoiser, self.batch = network.Denoiser().to(device), batch
        self.optimiser = Optimiser(list(self.denoiser.parameters()))
        self.rate, self.caution, self.gains = (torch.zeros((), device=device) for _ in range(3))
        # Recording must leave no trace.
        untouched = {name: value.clone() for name, value in self.optimiser.state.items()}
        self.step = replayable(self.take_step)
        self.restore(untouched)

    def restore(self, state: dict[str, Tensor]) -> None:
        for name, value in state.items():
            self.optimiser.state[name].copy_(value)
        self.optimiser.publish()

    def try_on(self, pictures: Pictures) -> tuple[Tensor, Tensor]:
        batch, dice = pictures.batch(self.batch), torch.rand(self.batch, 2, 1, 1, device=self.rate.device)
        return loss_and_gain(self.denoiser, batch, dice, self.caution)

    def take_step(self) -> None:
        loss, gain = self.try_on(self.pictures)
        gradients = torch.autograd.grad(LOSS_SCALE * loss, self.optimiser.parameters)
        self.optimiser.step(torch.cat([one.flatten() for one in gradients]) / LOSS_SCALE, self.rate)
        self.gains += gain.detach()

    def run(self, steps: range, total: int) -> None:
        # Seeded by its first step, so that a stage does not depend on where the last one stopped.
        torch.manual_seed(SEED + 1 + steps.start)
        self.gains.zero_()
        for step in steps:
            self.rate.fill_(min((step + 1) / WARM_UP_STEPS, 1 - step / total))
            self.caution.fill_(MOST_CAUTION * min(1, 3 * step / total))
            self.step()
        torch.manual_seed(SEED)
        held_out = torch.stack([self.try_on(self.held_out)[1].detach() for _ in range(1 + len(steps) // 100)]).mean()
        print(
            f"step {steps.stop}: {(self.gains / len(steps)).exp():.3f} times less error than the raw mean, "
            f"{held_out.exp():.3f} on scenes held out; {self.optimiser.state['skipped']:.0f} steps skipped"
        )


def main() -> int:
    given, start = arguments(), time.monotonic()
    paths = [given.folder / f"{seed}.scene" for seed in range(given.scenes)]
    if not all(path.exists() for path in paths):
        numbers = 0, given.scenes, given.side, given.most_samples, given.seconds
        subprocess.run([given.generator, given.folder, *map(str, numbers)], check=True)
        print(f"{sum(path.exists() for path in paths)} scenes after {time.monotonic() - start:.0f} s")
    if time.monotonic() - start > given.seconds:
        return 3

    training, checkpoint, done = Training(paths, given.batch), given.folder / "checkpoint.pt", 0
    if checkpoint.exists():
        done, state = torch.load(checkpoint)
        training.restore(state)
    while done < given.steps:
        steps = range(done, min(done + STEPS_A_REPORT, given.steps))
        print(f"{time.monotonic() - start:4.0f} s, ", end="")
        training.run(steps, given.steps)
        sys.stdout.flush()
        done = steps.stop
        torch.save((done, training.optimiser.state), checkpoint.with_suffix(".part"))
        checkpoint.with_suffix(".part").replace(checkpoint)
        if done < given.steps and time.monotonic() - start > given.seconds:
            return 3
    training.denoiser.save(given.weights)
    record.write(paths[::HELD_OUT], given.weights, given.record)
    return 0


if __name__ == "__main__":
    sys.exit(main())
