"""`shape=auto`: a curve for each number, a few pairs and shrunk levels, fitted as one penalised regression."""
