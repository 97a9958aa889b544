"""A model as plain steps, and the writers that spell them in C and in ONNX."""
