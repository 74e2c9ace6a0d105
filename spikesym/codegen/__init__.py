"""From SymPy expressions to NumPy, mpmath and standalone source."""
