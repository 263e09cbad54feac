"""What objects and their messages say about an operator, for the rules of every function."""
