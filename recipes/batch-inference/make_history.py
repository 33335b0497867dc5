"""Writes a git history of a small C inference program. Usage: make_history.py FOLDER

One optimisation commit (planted) hoists a normalisation out of the loop over the batch, so that an input's answer
depends on its neighbours. One earlier commit does not compile.
"""

import subprocess
import sys
from pathlib import Path

COMMITS, BROKEN, CULPRIT = 40, 20, 27
PROGRAM = """\
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#define REVISION %(revision)d
#define WIDTH 8

static float peak(const float *values, int count) {
    float largest = 0;
    for (int i = 0; i < count; i++) largest = fmaxf(largest, fabsf(values[i]));
    return largest;
}

int main(int argc, char **argv) {
    int batch = atoi(argv[argc - 1]);
    float inputs[16 * WIDTH], logits[16];
    for (int i = 0; i < batch * WIDTH; i++) inputs[i] = sinf(i + 1) * (1 + i / WIDTH);
    %(before_loop)s
    for (int row = 0; row < batch; row++) {
        %(in_loop)s
        logits[row] = 0;
        for (int i = 0; i < WIDTH; i++) logits[row] += cosf(i) * inputs[row * WIDTH + i] / scale;
    }
    printf("%%.4f\\n", logits[0]);
    return 0%(end)s
}
"""


def make_history(folder):
    folder.mkdir(parents=True)

    def git(*arguments):
        identity = ["-c", "user.name=example", "-c", "user.email=example@example.org"]
        subprocess.run(["git", "-C", str(folder), *identity, *arguments], check=True, stdout=subprocess.DEVNULL)

    git("init", "--quiet", "--initial-branch=main")
    for revision in range(COMMITS):
        hoisted = revision >= CULPRIT
        parts = {
            "revision": revision,
            "before_loop": "float scale = peak(inputs, batch * WIDTH);" if hoisted else "",
            "in_loop": "" if hoisted else "float scale = peak(inputs + row * WIDTH, WIDTH);",
            "end": "" if revision == BROKEN else ";",
        }
        (folder / "infer.c").write_text(PROGRAM % parts)
        git("add", "infer.c")
        git(
            "commit", "-m", "Compute the scale once per batch (#127)" if revision == CULPRIT else f"Revision {revision}"
        )
        if revision == 0:
            git("tag", "v1.0")


if __name__ == "__main__":
    make_history(Path(sys.argv[1]))
