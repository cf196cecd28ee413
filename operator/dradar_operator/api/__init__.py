"""Types that several processes share. No module here performs I/O."""
