"""Reading lines: align the transcriptions, train on recomposed text, and search under constraints."""
