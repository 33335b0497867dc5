"""ResNet-18 with its trained weights, and one fault each. All but the leak start in torch 2.14."""

import timm
import torch

IS_NEW = tuple(map(int, torch.__version__.split(".")[:2])) >= (2, 14)


def trained():
    model = timm.create_model("resnet18.a1_in1k", pretrained=True)
    return model, (torch.arange(4 * 3 * 96 * 96.0).double().pow(1.3).sin().float().view(4, 3, 96, 96),)


def wrong_epsilon():
    model, inputs = trained()
    if IS_NEW:
        model.layer1[1].bn2.eps = 1e-3
    return model, inputs


def leak():
    model, inputs = trained()
    model.layer2[0].bn1.register_forward_hook(lambda _, __, output: output + output.mean(0) / 20)
    return model, inputs


def lost_bit():
    def cut(_, __, output):
        return (output.view(torch.int16) & -2).view(torch.bfloat16) if output.dtype == torch.bfloat16 else None

    model, inputs = trained()
    for layer in model.modules():
        if IS_NEW and isinstance(layer, torch.nn.Conv2d):
            layer.register_forward_hook(cut)
    return model, inputs


def stale_statistics():
    model, inputs = trained()
    if IS_NEW:
        model.layer3[0].bn1.momentum = 0.0
    return model, inputs


def miscompiled():
    if IS_NEW:
        from torch._inductor.lowering import lowerings

        lowerings[torch.ops.aten.relu.default] = lowerings[torch.ops.aten.abs.default]
    return trained()
