"""The rules for the code that ships."""
