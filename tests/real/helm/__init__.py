"""A small operator built on kopf, installed by Helm, and the ways in which it breaks."""
