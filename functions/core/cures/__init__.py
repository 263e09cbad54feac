"""What a cure is written with, and the guard that every step must pass. It is all pure."""
