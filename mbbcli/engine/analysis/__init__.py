"""What the estimate says about the data, and about a trained model."""
