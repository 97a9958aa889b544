"""Users' tables, as people really save them."""
