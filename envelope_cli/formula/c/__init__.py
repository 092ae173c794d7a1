"""A C function as a program. The file is parsed and run symbolically, never compiled or executed."""
