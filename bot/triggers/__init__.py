"""Other ways for a run to start: schedules and alerts."""
