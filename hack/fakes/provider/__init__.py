"""A fake model provider that implements the Responses, Chat Completions, Messages and Embeddings APIs."""
