"""The methods of the four papers, on plain arrays. `recognisers` fits them to the protocol of `--method`."""
