"""One kind of work a file: its inputs, who does it, and how their results are compared."""
