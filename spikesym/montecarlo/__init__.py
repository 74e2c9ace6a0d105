"""Simulation of statistics, and its comparison with their laws."""
