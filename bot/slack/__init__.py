"""Everything that knows Slack: intake, views and delivery."""
