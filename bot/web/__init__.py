"""The web server: traces, dashboard, health and metrics."""
