"""The read-only web server of `kubectl dradar dashboard`. `server` maps each URL to a function in `pages`."""
