"""The checks of `kubectl dradar doctor`. Messages contain no credential, user name or API server address."""
