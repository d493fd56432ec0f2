"""Neural parts that models share: sparse operations, the mean field and the training loop."""
