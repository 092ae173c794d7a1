"""The rules for a SignClaim, and for the bracket of an infimum."""
