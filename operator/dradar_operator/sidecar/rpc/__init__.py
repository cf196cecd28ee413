"""The connection to the controller, and the handlers of its requests."""
