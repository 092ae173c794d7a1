"""Choices that the kernel asks for because a certificate could not hold them all. Not trusted: any answer is sound."""
