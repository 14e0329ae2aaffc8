"""The HTTP side: the webhook receiver, health and metrics, setup and the dashboard."""
