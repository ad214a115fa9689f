"""What is built on the rest, and that nothing below imports: the fleet, named loops, export and Ray."""
