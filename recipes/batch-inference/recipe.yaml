# A project that is not Python. `make_history.py` writes a C program's history to bisect:
#   python recipes/batch-inference/make_history.py /tmp/infer
#   reprobot bisect recipes/batch-inference/recipe.yaml --repo /tmp/infer --good v1.0 --bad main
build: cc -O2 -o infer infer.c -lm
command: |
  alone=$(./infer 1) && batched=$(./infer 4) || exit 125
  echo "alone $alone, in a batch $batched"
  test "$alone" = "$batched"
