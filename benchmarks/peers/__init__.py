"""What opmedic is compared with. Each file runs as a program of its own."""
