"""Files, archives, text and tensor files, whatever the test's format."""
