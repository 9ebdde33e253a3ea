"""AMD's VOP3, as ACO holds it."""
