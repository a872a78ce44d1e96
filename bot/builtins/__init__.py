"""Tools that need Handrail's own storage."""
