"""Egress policies, and the signed tokens that carry them from the controller to the egress proxy."""
