"""The evidence store: its layout, its volume and S3 backends, and the tickets that authorize reads."""
