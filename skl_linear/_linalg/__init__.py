"""Factorisations, the one decision on rank, and leverages."""
