"""Access to the DRadar service: the HTTP client, the scoring identity and verified downloads."""
