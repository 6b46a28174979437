"""The algorithms. `protocol` says what a way of recognising must offer, and `registry` lists them."""
