"""What an operator's own errors mean. A crash and a Ready pod can have the same cause."""
