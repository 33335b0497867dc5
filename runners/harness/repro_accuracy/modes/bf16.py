"""With weights and inputs in bfloat16."""

from repro_accuracy.modes import eager

DTYPE = "bfloat16"
run = eager.run
