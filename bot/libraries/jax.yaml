imports: {jnp: jax.numpy, lax: jax.lax}
source: https://github.com/jax-ml/jax
companions: [jaxlib]
# Before 0.4.30 jax does not declare jaxlib. Some releases came without a new one.
paired: ["jaxlib<={version}"]
device_requires:
  cuda: ["jax[cuda12]"]
  tpu: ["jax[tpu]"]
# Importing it starts no back end, so it can still be forked.
heavy_modules: {jax: "", jax.numpy: ""}
has_eager_original: [jax.jit]
