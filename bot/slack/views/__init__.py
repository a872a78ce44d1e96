"""Pure functions from records to Slack blocks. Text that is not ours is escaped, or goes in plain_text."""
