"""As much of torch as `repro.watch` uses, for vectors. Tests ship it in a wheel, as `torch.py`."""

import contextlib
import math
import types

float64 = "torch.float64"


class Tensor:
    dtype, device, is_sparse = float64, "cpu", False

    def __init__(self, values, requires_grad=False, sources=()):
        """Each source is a tensor that it was computed from, with the slope of each element."""
        self.values, self.sources = list(values), sources
        self.shape, self.data = [len(self.values)], self
        self.requires_grad = requires_grad or any(source.requires_grad for source, _ in sources)

    def __len__(self):
        return len(self.values)

    def _itself(self, *_):
        return self

    numel = __len__
    cpu = double = reshape = to = _itself

    def detach(self):
        return Tensor(self.values)

    clone = detach

    def copy_(self, other):
        self.values = list(other.values)

    def tolist(self):
        return self.values

    def is_floating_point(self):
        return True

    def sin(self):
        return Tensor(map(math.sin, self.values))


class Module:
    def __init__(self, **modules):
        self._modules, self._parameters, self._buffers, self._hooks = modules, {}, {}, []
        self.training = True

    def __call__(self, given):
        output = self.forward(given)
        for hook in self._hooks:
            hook(self, (given,), output)
        return output

    def forward(self, given):
        for module in self._modules.values():
            given = module(given)
        return given

    def register_forward_hook(self, hook):
        self._hooks.append(hook)
        return types.SimpleNamespace(remove=lambda: self._hooks.remove(hook))

    def train(self, training=True):
        for module in self.modules():
            module.training = training
        return self

    def named_modules(self):
        return [("", self), *self._modules.items()]

    def modules(self):
        return [module for _, module in self.named_modules()]

    def named_parameters(self):
        return self._named("_parameters")

    def named_buffers(self):
        return self._named("_buffers")

    def _named(self, kind):
        modules = self._modules.items()
        return [(f"{name}.{own}", each) for name, module in modules for own, each in getattr(module, kind).items()]


def tensor(values, dtype=float64):
    return Tensor(values)


def arange(count, dtype=float64):
    return Tensor(range(count))


def is_tensor(value):
    return isinstance(value, Tensor)


def set_grad_enabled(_):
    return contextlib.nullcontext()


def _grad(outputs, inputs, upstream, allow_unused):
    """No tensor may be used twice."""
    gradients, waiting = {}, list(zip(outputs, upstream, strict=True))
    for each, gradient in waiting:
        gradients[each] = gradient
        for source, slopes in each.sources:
            waiting.append((source, Tensor(a * b for a, b in zip(gradient.values, slopes, strict=True))))
    return [gradients.get(each) for each in inputs]


autograd = types.SimpleNamespace(grad=_grad)
