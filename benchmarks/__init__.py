"""Benchmarks against PyTorch, ONNX Runtime and OpenVINO. docs/performance.md gives the method."""
