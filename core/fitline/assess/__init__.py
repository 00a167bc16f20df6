"""Whether to trust a fit: scores, held-out scores, standard errors and diagnoses."""
