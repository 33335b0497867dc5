source: https://github.com/huggingface/transformers
# Configurations and tokenizers need no framework, and torch is gigabytes.
needs:
  - script: '\b(?!TF|Flax)[A-Z]\w{0,60}(Model|For[A-Z]\w{0,40})(\.from_|\()|\bpipeline\(|\bTrainer\(|tensors ?= ?.pt'
    requires: [torch]
  - script: '\b(Trainer|TrainingArguments)\(|device_map'
    versions: ">=4.29"
    requires: [accelerate]
heavy_modules:
  transformers: ""
  transformers.modeling_utils: ""
  transformers.models.auto.modeling_auto: ""
  transformers.models.auto.tokenization_auto: ""
  transformers.generation.utils: ""
models:
  'distilgpt': distilbert/distilgpt2
  '\bgpt-?2': openai-community/gpt2
  'distilbert(?!/)': distilbert/distilbert-base-uncased
  '\bbert\b': google-bert/bert-base-uncased
  '\broberta': FacebookAI/roberta-base
  '\bt5\b': google-t5/t5-small
  '\bvit\b|vision transformer': google/vit-base-patch16-224
  'whisper': openai/whisper-tiny
  'wav2vec': facebook/wav2vec2-base-960h
