"""One-shot programs that connect to user-supplied addresses. They run in the user's namespace, not the controller."""
