"""Reading a model's raw output: one file for each family of heads."""
