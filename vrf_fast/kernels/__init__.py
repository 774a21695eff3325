"""Triton kernels, each behind a PyTorch custom op."""
