"""Trained models on ONNX Runtime."""
