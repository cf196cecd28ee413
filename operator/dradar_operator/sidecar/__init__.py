"""The trusted container in each task Pod.

Every task waits for it to start, so it imports only the standard library, h11 and `protocol`.
"""
