"""What to run: experiments, from flags or from a YAML file."""
