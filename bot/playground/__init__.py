"""A local Slack stand-in with a chat page, a scripted model and a sample shop."""
