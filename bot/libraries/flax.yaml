own_imports: {nn: flax.linen}
