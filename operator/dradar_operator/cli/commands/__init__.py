"""One module per command, with its flags. A command function's docstring is its help text.

`app.py` imports all of these modules, so each imports its implementation inside the command function. That keeps
pydantic, Rich and the Kubernetes client out of `--help` and shell completion.
"""
