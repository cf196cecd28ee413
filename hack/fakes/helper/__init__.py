"""The fake DRadar helper. It is served as a flat archive, and needs only Python 3.10's standard library."""
