"""The design matrix in blocks, its sums, and which of its terms can be estimated."""
