"""Training a model until its boundary lies where the estimated posteriors are equal."""
