"""The campaign kinds. They run in the controller process, which loads them in `controller/main.py`."""
