"""With weights and inputs in float16."""

from repro_accuracy.modes import eager

DTYPE = "float16"
run = eager.run
