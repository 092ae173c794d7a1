"""The search for proofs and witnesses about the code that ships."""
