"""`kubectl dradar`, the kubectl plugin. `app.py` is the entry point and lists the commands."""
