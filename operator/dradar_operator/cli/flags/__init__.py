"""Flags that several commands share. These modules import only Typer and the standard library at start-up."""
