"""All that the harness knows of torch. Importing this does not import torch."""
