"""Programs to run rules on: NIR and ACO dumps are read, rewritten, verified and written."""
