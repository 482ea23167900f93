"""The searches. Each reads like its pseudocode, and knows nothing of relations, threads or clusters."""
