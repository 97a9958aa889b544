"""Which rows are held out together. It is settled before anything learns."""
