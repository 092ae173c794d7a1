"""From clauses to goals, and from answers to findings."""
