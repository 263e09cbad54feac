"""The nodes that catalog pods run on."""
