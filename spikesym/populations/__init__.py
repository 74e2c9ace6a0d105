"""Spiked populations, and the few operations through which the laws reach them."""
