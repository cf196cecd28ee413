"""The operator's HTTP routes: the evidence API and the discovery API."""
