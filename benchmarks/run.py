"""Run every benchmark beside its baseline, and print the tables that docs/benchmarks.md holds."""

import subprocess
import sys

SECTIONS = {
    "Formulas and kernels": "formulas",
    "Laws": "laws",
    "Samplers": "samplers",
    "Sample spectrum": "spectrum",
    "De-biased PCA": "fit",
    "Matrix denoising": "symmetric",
}

if __name__ == "__main__":
    for title, name in SECTIONS.items():
        print(f"\n### {title}\n", flush=True)
        # A process each, so that none inherits another's caches or heap.
        subprocess.run([sys.executable, "-m", f"benchmarks.bench_{name}"], check=True)
