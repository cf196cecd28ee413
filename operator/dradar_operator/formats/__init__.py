"""Readers and writers of file formats. No module here needs a cluster."""
