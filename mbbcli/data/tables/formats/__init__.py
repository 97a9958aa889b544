"""The formats besides plain text tables, each told by its content."""
