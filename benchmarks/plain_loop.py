"""The peer of the trainer: the usual fp32 loop over JPEG files, with torchvision's transforms and no tuning."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.utils.data import DataLoader, Dataset
from torchvision.transforms import functional

from weakloc.data.loading import Batch, TrainingBatches
from weakloc.methods import sec
from weakloc.methods.base import Method
from weakloc.segmentation.crf_options import CrfOptions
from weakloc.training import optimizer


class Photos(Dataset):
    """An item is an image's position and its crop."""

    def __init__(self, files: list[Path], side: int, network: Method) -> None:
        self.files, self.side, self.statistics = files, side, (network.mean.tolist(), network.std.tolist())

    def __getitem__(self, item: tuple[int, np.ndarray]) -> Tensor:
        position, (rows, columns) = item
        image = functional.resize(Image.open(self.files[position]).convert("RGB"), [self.side] * 2)
        image = functional.crop(image, rows[0], columns.min(), len(rows), len(columns))
        image = functional.hflip(image) if columns[0] > columns[-1] else image
        return functional.normalize(functional.to_tensor(image), *self.statistics)


def train(network: Method, like: TrainingBatches, files: list[Path], workers: int) -> None:
    """With the images, crops, rates and random numbers that the trainer would have, so that accuracies compare."""
    settings, images, drawn = like.settings, like.images, list(like.drawn(range(like.steps)))
    items = [list(zip(*one, strict=True)) for one in drawn]
    started = {"num_workers": workers, "multiprocessing_context": "fork"} if workers else {}
    loader = DataLoader(Photos(files, images.side, network), batch_sampler=items, **started)
    updater = optimizer.build(network.train(), settings)
    for group in updater.param_groups:
        group["fused"] = None
    for step, (inputs, (positions, windows)) in enumerate(zip(loader, drawn, strict=True)):
        rows = images.rows[positions]
        on_host = list(
            map(torch.from_numpy, (images.pack.sole_labels(rows), images.pack.presence(rows), positions, windows))
        )
        on_device = (tensor.to(like.device) for tensor in (inputs, *on_host))
        torch.manual_seed(like.model_seed(step))
        loss = network(Batch(*on_device, step / like.steps_per_epoch, images.side, *on_host[1:3]))["loss"]
        optimizer.set_rate(updater, optimizer.rate_factor(settings, step, like.steps_per_epoch))
        updater.zero_grad()
        loss.backward()
        updater.step()
        loss.item()


def use_pydensecrf() -> None:
    """In SEC's loss, an image at a time on the host, as its authors' code does."""
    from benchmarks.crf import peer

    def refined(pixels: Tensor, logits: Tensor, options: CrfOptions) -> Tensor:
        images = pixels.clamp(0, 255).byte().permute(0, 2, 3, 1).contiguous().cpu().numpy()
        pairs = zip(images, logits.detach().softmax(1).cpu().numpy(), strict=True)
        return torch.from_numpy(np.stack([peer(*pair, options) for pair in pairs])).to(logits.device)

    sec.grid_crf = refined
