"""Read a needle on a dial or a gauge that a fixed camera sees."""
