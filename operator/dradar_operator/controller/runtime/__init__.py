"""Informer caches, work queues, status writes, Events, metrics and health."""
