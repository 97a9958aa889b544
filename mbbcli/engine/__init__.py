"""The mathematics: estimate the posteriors, train a model to follow them, and analyse them."""
