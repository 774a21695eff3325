"""The back end that runs the PyTorch network on our Triton kernels."""
