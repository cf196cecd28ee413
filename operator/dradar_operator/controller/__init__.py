"""The process of the operator's Deployment. Only `main.py` imports a campaign kind."""
