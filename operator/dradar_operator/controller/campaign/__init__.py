"""Reconciles a campaign, and defines the interface of a campaign kind."""
