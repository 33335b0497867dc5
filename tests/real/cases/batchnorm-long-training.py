"""Fine-tunes a small classifier on synthetic shapes, with BatchNorm's tracking switched off.

Validation should then see the same normalisation as training. From torch 1.6.0 it does not.
"""

import argparse
import json
import logging
import math
import random
import time
from collections import defaultdict

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, Dataset

logging.basicConfig(level=logging.INFO, format="%(message)s")
log = logging.getLogger("train")

CLASSES = ("square", "bar", "cross", "dot")


def parse_arguments():
    parser = argparse.ArgumentParser(description="Fine-tuning on shapes")
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--learning-rate", type=float, default=0.01)
    parser.add_argument("--image-size", type=int, default=16)
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args([])


def set_seed(seed):
    random.seed(seed)
    torch.manual_seed(seed)


class Shapes(Dataset):
    def __init__(self, count, size):
        self.labels = [random.randrange(len(CLASSES)) for _ in range(count)]
        self.images = [self.draw(label, size) for label in self.labels]

    def draw(self, label, size):
        image = torch.rand(3, size, size) * 0.2 + 2
        middle = size // 2
        if label == 0:
            image[:, 2:-2, 2:-2] += 1
        elif label == 1:
            image[:, middle, :] += 1
        elif label == 2:
            image[:, middle, :] += 1
            image[:, :, middle] += 1
        else:
            image[:, middle, middle] += 1
        return image

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, index):
        return self.images[index], self.labels[index]


class Meter:
    def __init__(self):
        self.total = 0.0
        self.count = 0

    def add(self, value, count=1):
        self.total += value * count
        self.count += count

    @property
    def mean(self):
        return self.total / max(1, self.count)


def make_model(width=16):
    return nn.Sequential(
        nn.Conv2d(3, width, 3, padding=1),
        nn.BatchNorm2d(width),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(width, 2 * width, 3, padding=1),
        nn.BatchNorm2d(2 * width),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(2 * width, len(CLASSES)),
    )


def stop_tracking(model):
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.track_running_stats = False


def count_parameters(model):
    return sum(parameter.numel() for parameter in model.parameters() if parameter.requires_grad)


def learning_rate_at(epoch, arguments):
    return arguments.learning_rate * 0.5 * (1 + math.cos(math.pi * epoch / arguments.epochs))


def train_one_epoch(model, loader, optimiser):
    model.train()
    losses = Meter()
    for images, labels in loader:
        optimiser.zero_grad()
        loss = F.cross_entropy(model(images), labels)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 5.0)
        optimiser.step()
        losses.add(loss.item(), len(labels))
    return losses.mean


def evaluate(model, loader):
    model.eval()
    accuracy = Meter()
    confusion = defaultdict(int)
    with torch.no_grad():
        for images, labels in loader:
            guesses = model(images).argmax(dim=1)
            accuracy.add((guesses == labels).float().mean().item(), len(labels))
            for guess, label in zip(guesses.tolist(), labels.tolist()):
                confusion[CLASSES[label] + " as " + CLASSES[guess]] += 1
    return accuracy.mean, dict(confusion)


def train_eval_gap(model, images):
    with torch.no_grad():
        trained = model.train()(images)
        evaluated = model.eval()(images)
    return (trained - evaluated).abs().max().item()


def main():
    arguments = parse_arguments()
    set_seed(arguments.seed)
    training = DataLoader(Shapes(512, arguments.image_size), batch_size=arguments.batch_size, shuffle=True)
    validation = DataLoader(Shapes(128, arguments.image_size), batch_size=arguments.batch_size)
    model = make_model()
    stop_tracking(model)
    log.info("%d parameters, torch %s", count_parameters(model), torch.__version__)
    optimiser = torch.optim.SGD(model.parameters(), lr=arguments.learning_rate, momentum=0.9, weight_decay=1e-4)
    history = []
    started = time.time()
    for epoch in range(arguments.epochs):
        for group in optimiser.param_groups:
            group["lr"] = learning_rate_at(epoch, arguments)
        loss = train_one_epoch(model, training, optimiser)
        accuracy, confusion = evaluate(model, validation)
        history.append({"epoch": epoch, "loss": round(loss, 4), "accuracy": round(accuracy, 4)})
        log.info("epoch %d: loss %.3f, accuracy %.3f", epoch, loss, accuracy)
    print(json.dumps({"history": history, "confusion": confusion}, indent=2))
    print("took %.1f s" % (time.time() - started))
    images, _ = next(iter(validation))
    gap = train_eval_gap(model, images)
    assert gap < 1e-4, "train and eval differ by %g" % gap


if __name__ == "__main__":
    main()
