source: https://github.com/huggingface/pytorch-image-models
models:
  'resnet[ _-]?18': timm/resnet18.a1_in1k
  'resnet[ _-]?34': timm/resnet34.a1_in1k
  'resnet(?![ _-]?(18|34))': timm/resnet50.a1_in1k
  'efficientnet': timm/efficientnet_b0.ra_in1k
  'mobilenet': timm/mobilenetv3_large_100.ra_in1k
  'convnext': timm/convnext_tiny.fb_in1k
