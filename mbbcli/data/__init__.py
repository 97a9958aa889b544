"""From names and files to labelled rows and encoded features."""
