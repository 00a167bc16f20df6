"""From a design to coefficients: the penalty, its tuning, and one fit."""
