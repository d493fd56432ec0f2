"""What the platforms' APIs return, as people save it: one file a format."""
