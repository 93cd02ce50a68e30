"""Training samples, each a pure function of the corpus and a random generator."""
