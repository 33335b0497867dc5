"""Runs at start-up beside tokenizers before 0.14, whose compiled client can only fetch by address."""

import os
from typing import Any


def from_pretrained(identifier: str, revision: str = "main", *_: Any, **__: Any) -> Any:
    model = os.path.join(os.environ["HF_HOME"], "hub", "models--" + identifier.replace("/", "--"))
    reference = os.path.join(model, "refs", revision)
    if not os.path.exists(reference):
        raise OSError("Offline mode is enabled, and {} was not fetched".format(identifier))
    with open(reference) as commit:
        return tokenizers.Tokenizer.from_file(os.path.join(model, "snapshots", commit.read(), "tokenizer.json"))


tokenizers = __import__("tokenizers")
if hasattr(tokenizers.Tokenizer, "from_pretrained"):
    tokenizers.Tokenizer.from_pretrained = staticmethod(from_pretrained)
