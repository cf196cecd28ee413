"""The injectable clock and asyncio helpers. Standard library only."""
