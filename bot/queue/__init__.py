"""Durable jobs and the workers that run them. No other package imports DBOS."""
