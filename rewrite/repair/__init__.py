"""For a refuted rule, the smallest change that the prover accepts."""
