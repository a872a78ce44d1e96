"""The worker and its loop. Knows neither Slack nor HTTP."""
