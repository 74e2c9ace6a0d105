"""The formulas applied to a population: limits, covariances and finite-n laws."""
