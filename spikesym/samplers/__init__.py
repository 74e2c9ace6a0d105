"""Random eigenpairs and spectra. Nothing here knows a formula."""
