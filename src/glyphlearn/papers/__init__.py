"""The methods of the four papers, one folder each."""
