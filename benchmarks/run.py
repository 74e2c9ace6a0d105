"""Run every benchmark beside its baseline, and print the tables that docs/benchmarks.md holds."""

import subprocess
import sys

SECTIONS = {
    "Formulas and kernels": "bench_formulas",
    "Laws": "bench_laws",
    "Samplers": "bench_samplers",
    "Sample spectrum": "bench_spectrum",
    "De-biased PCA": "bench_fit",
    "Matrix denoising": "bench_symmetric",
    "Every entry point": "sweep",
}

if __name__ == "__main__":
    for title, name in SECTIONS.items():
        print(f"\n## {title}\n", flush=True)
        # A process each, so that none inherits another's caches or heap.
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
