"""The Graph Convolutional Transformer and its baselines in PyTorch, and their export."""
