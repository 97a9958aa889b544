"""Running trials: splitting the data, measuring each method, and the workers."""
