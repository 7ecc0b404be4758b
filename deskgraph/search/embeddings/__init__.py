"""Turns texts into vectors, with an ONNX model on this machine or with any LangChain embeddings."""
