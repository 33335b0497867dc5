own_imports: {pl: lightning.pytorch, L: lightning}
