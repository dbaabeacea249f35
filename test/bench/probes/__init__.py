"""The sub-commands of scaling.py. Each has `add_arguments` and `run`."""
