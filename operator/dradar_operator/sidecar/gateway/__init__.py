"""The agent's only route to its model. It holds the API key, enforces the request budget and meters usage."""
