"""New rows: reading their cells as the training rows were read, and predicting them by a vote."""
