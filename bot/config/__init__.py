"""Settings, profiles and policy."""
