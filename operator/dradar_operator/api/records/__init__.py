"""Records that campaigns store in the evidence."""
