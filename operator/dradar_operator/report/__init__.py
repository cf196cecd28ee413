"""Reports on campaigns. No module here needs a cluster.

Data flows one way: `model` reads the inputs, `statistics` computes the figures, and `render` formats them. `builder`
is the entry point. To add a column to the report, see `render/columns.py`.
"""
