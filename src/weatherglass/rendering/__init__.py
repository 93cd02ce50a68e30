"""Weather drawn over a picture. Pictures here are float32 RGB in 0..1."""
