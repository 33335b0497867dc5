source: https://github.com/keras-team/keras
backends:
  variable: KERAS_BACKEND
  versions: ">=3"
  choices:
    jax: [jax, jaxlib]
    tensorflow: [tensorflow]
    torch: [torch]
    numpy: [jax, jaxlib]
