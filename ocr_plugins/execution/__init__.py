"""Threads, the process pool, the cluster, timeouts, JIT compilation and ONNX inference."""
