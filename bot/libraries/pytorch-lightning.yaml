own_imports: {pl: pytorch_lightning}
