"""The exact functions. Names go in, results come out, and all their policy is here."""
