"""Fakes of DRadar, its helper, a model provider and package registries. See README.md."""
