"""What a text may be: character sets, patterns and lexicons, compiled to finite automata."""
