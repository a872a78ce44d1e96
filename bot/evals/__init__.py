"""Cases, replay and releases."""
