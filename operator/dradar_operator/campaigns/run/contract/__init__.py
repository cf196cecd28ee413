"""Builds the helper commands and upload documents that DRadar's templates and schemas require. No I/O."""
