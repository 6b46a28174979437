"""Pure functions on images: load, render, find the ink, distort."""
