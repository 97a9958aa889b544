"""From names and files to labelled rows."""
