"""From a table to a design: which columns and rows take part, their folds, and their encoders."""
