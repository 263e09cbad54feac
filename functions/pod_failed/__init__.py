"""Dead catalog pods, and the locks of dead leaders."""
