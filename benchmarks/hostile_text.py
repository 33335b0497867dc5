"""What the worst comments cost to read, at a tenth of GitHub's limit and at the limit.

Usage: python -m benchmarks.hostile_text [--small]
"""

import resource
import time
from contextlib import suppress

from benchmarks.harness import command_line
from bot.reading.reader import assemble, read_markdown
from bot.recipe.errors import BadInput

LIMIT, SMALL_LIMIT = 65_000, 2000
CODE = "```python\nimport lib\nlib.f(1)\n```\n"
# What comes first, and what is then repeated.
TEXTS = {
    "quoted headings": ("/repro\n", ">#\nb\n"),
    "code blocks": ("", "```\nimport a\nb = a.c(b)\n```\n"),
    "unfenced functions": ("import a\n", "def f(x):\n    y = x\n\n    return y\n"),
    "a C++ log": ("```\n", "std::cout << a << b;\n"),
    "blank lines in a script": ("```python\nimport a\n", "\n"),
    "open brackets": ("```python\nimport a\n", "f(\n"),
    "prompts": ("```\n", ">>> f(x\n"),
    "indented prompts": ("```\n>>> if a:\n", ">>>   f(\n"),
    "statements": ("```python\n", "a.b(c)  # should be 1\n"),
    "one long line of code": ("```python\n", "a=f(1);"),
    "backticks": (CODE, "` ``a ```"),
    "code spans": (CODE, "`f(1)` should be `2` but "),
    "nested lists": (CODE, "- " * 30 + "a\n"),
    "hidden comments": (CODE, "a ` <!-- "),
    "versions": (CODE, "lib version 1.2.3 on 1.1 "),
    "tracebacks": (CODE + "```\n", "Traceback (most recent call last):\nAError: b\n"),
    "one long word": (CODE, "A"),
    "spaces": (CODE + "a", " "),
    "YAML aliases": (f"/repro\n```yaml\nscript: &a {'x' * 3000}\nrequires:\n", "- *a\n"),
}


def cpu_seconds(start: str, repeated: str, size: int) -> float:
    text = start + repeated * ((size - len(start)) // len(repeated))
    started = time.process_time()
    with suppress(BadInput):
        assemble(read_markdown(text), overrides={"package": "lib"})
    return time.process_time() - started


def main(limit: int) -> None:
    cpu_seconds(CODE, "warm up ", 1000)
    print(f"| Text | {limit / 10_000:g} kB | {limit / 1000:g} kB | Ratio |")
    for name, text in TEXTS.items():
        small, large = (min(cpu_seconds(*text, size) for _ in range(2)) for size in (limit // 10, limit))
        print(f"| {name} | {small:.3f} s | {large:.3f} s | {large / small:.1f} |", flush=True)
    print(f"Peak memory of this process: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main(SMALL_LIMIT if command_line(__doc__).parse_args().small else LIMIT)
