"""PP-OCRv6, frozen: finding or downloading its files, checking them, and running them on ONNX Runtime."""
