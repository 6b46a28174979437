"""The tables and pictures of docs/papers."""
