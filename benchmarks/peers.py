"""What bootlib is measured against: a DataLoader loop and torchensemble, as their docs write them.

    python peers.py NAME MODEL PRECISION DATASET IMAGES EPOCHS THREADS PROCESSES

trains two bagged members and prints JSON.
"""

import json
import sys
import time
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch.utils.data import DataLoader, Dataset, Subset
from torchvision import transforms

from bootlib import Arm, Study, models

MEMBERS = 2


def workload(model, precision, dataset, images, epochs):
    """Two bagged members with crops, flips and SGD, which every contender has."""
    study = Study(
        dataset,
        "laptop",
        MEMBERS,
        model=model,
        train_size=images,
        epochs=epochs,
        precision=precision,
    )
    lr = 0.02 if model == "lenet" else study.recipe.lr  # it has no BatchNorm
    recipe = replace(study.recipe, optimizer="sgd", lr=lr, shift=2, flip=True)
    return replace(study.plan(Arm("bootstrap")), data=study.data.subset(None, 1000), recipe=recipe)


class Autocast(torch.nn.Module):
    """bf16 inside the model, since torchensemble's loop has no option for it."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, images):
        with torch.autocast(images.device.type, torch.bfloat16):
            return self.model(images).float()


class Pictures(Dataset):
    """Like torchvision's CIFAR10: arrays in memory, and a PIL image for each item."""

    def __init__(self, plan, split, augment):
        pixels = plan.data.train.x[:5000] / 255
        steps = [
            transforms.RandomCrop(split.x.shape[1:3], padding=plan.recipe.shift),
            transforms.RandomHorizontalFlip(),
        ]
        normalise = transforms.Normalize(
            pixels.mean((0, 1, 2)).tolist(), pixels.std((0, 1, 2)).tolist()
        )
        self.split, self.transform = (
            split,
            transforms.Compose([*steps * augment, transforms.ToTensor(), normalise]),
        )

    def __len__(self):
        return len(self.split)

    def __getitem__(self, row):
        return self.transform(Image.fromarray(self.split.x[row].squeeze())), self.split.y[row]


def network(plan):
    model = models.build(plan.recipe.model, plan.data.shape, len(plan.data.classes))
    if isinstance(model[0], models.Whiten):
        model[0].fit(next(iter(DataLoader(Pictures(plan, plan.data.train, False), 500)))[0])
    return Autocast(model) if plan.recipe.precision == "bf16" else model


def plain_loop(plan, loaders, device="cpu", members=MEMBERS):
    recipe, pictures, trained = plan.recipe, Pictures(plan, plan.data.train, True), []
    for _ in range(members):
        sample = Subset(
            pictures, np.random.default_rng().integers(len(pictures), size=len(pictures))
        )
        loader = DataLoader(
            sample,
            recipe.batch_size,
            True,
            num_workers=loaders,
            persistent_workers=loaders > 0,
            pin_memory=device == "cuda",
        )
        model = network(plan).to(device)
        optimizer = torch.optim.SGD(
            model.parameters(), recipe.lr, 0.9, weight_decay=recipe.weight_decay, nesterov=True
        )
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimizer, recipe.lr, int(recipe.epochs) * len(loader)
        )
        for _ in range(int(recipe.epochs)):
            for images, labels in loader:
                optimizer.zero_grad()
                F.cross_entropy(model(images.to(device)), labels.to(device)).backward()
                optimizer.step()
                schedule.step()
        trained.append(model.cpu())
    return trained


def bagging_classifier(plan, jobs):
    from torchensemble import BaggingClassifier

    recipe = plan.recipe
    ensemble = BaggingClassifier(network(plan), MEMBERS, cuda=False, n_jobs=jobs)
    ensemble.set_optimizer(
        "SGD", lr=recipe.lr, momentum=0.9, nesterov=True, weight_decay=recipe.weight_decay
    )
    ensemble.set_scheduler("CosineAnnealingLR", T_max=int(recipe.epochs))
    loader = DataLoader(Pictures(plan, plan.data.train, True), recipe.batch_size, shuffle=True)
    ensemble.fit(loader, epochs=int(recipe.epochs), log_interval=10**6, save_model=False)
    return list(ensemble.estimators_)


if __name__ == "__main__":
    name, model, precision, dataset, *numbers = sys.argv[1:]
    images, epochs, threads, processes = map(int, numbers)
    plan = workload(model, precision, dataset, images, epochs)
    torch.set_num_threads(threads)
    started = time.perf_counter()
    trained = {"DataLoader": plain_loop, "torchensemble": bagging_classifier}[name](plan, processes)
    x, y = next(iter(DataLoader(Pictures(plan, plan.data.test, False), len(plan.data.test))))
    with torch.no_grad():
        accuracy = (
            (sum(model.eval()(x).softmax(1) for model in trained).argmax(1) == y)
            .float()
            .mean()
            .item()
        )
    print(json.dumps({"seconds": time.perf_counter() - started, "accuracy": accuracy}))
