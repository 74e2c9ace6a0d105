"""The theory as SymPy expressions: the only place where a formula is written."""
