"""The Graph Convolutional Transformer in PyTorch."""
