"""Goals, the steps that answer them, and their stored form."""
