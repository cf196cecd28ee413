"""Parsers for the output of DRadar and its helpers: every assumption about its format.

The live formats are only partly known, so a value is looked up at each plausible path. A required value has no
default: its absence raises ContractError. `contract/field_aliases.py` holds the assumptions about requests.
"""
