"""All that is known about particular libraries: one YAML file each, and the type that loads them."""
