"""Reads Harbor and Pier task directories into one model, HarborTask."""
