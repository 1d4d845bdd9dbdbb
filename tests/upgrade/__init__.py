"""The upgrade test, and the data that each release has stored."""
