"""The networks, in PyTorch. Each takes RGB in 0..1, batch x channel x height x width."""
