"""What all functions share: the model, the readers, the executor and the HTTP edge."""
