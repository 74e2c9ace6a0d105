"""Estimates and standard errors from data."""
