"""Shows why it goes wrong: which tensors differ, in which layer, and the smallest script."""
