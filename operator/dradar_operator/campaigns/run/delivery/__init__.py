"""Uploads a stored bundle and polls for its grade. Neither needs the Pod."""
