"""Non-maximum suppression. Arrays only."""
