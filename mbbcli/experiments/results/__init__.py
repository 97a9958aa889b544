"""What came out: the store, the cells of the tables, and their statistics."""
