"""Plans, trials, their store and their statistics."""
