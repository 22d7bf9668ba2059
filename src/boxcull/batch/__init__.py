"""Many images: finding them, sharing them out, and going on after a stop."""
