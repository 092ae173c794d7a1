"""For each kind of goal, the steps worth trying on the kernel's rules."""
