"""Speed and quality, each as a ratio measured side by side in one run. Start with `python -m benchmarks --help`."""
