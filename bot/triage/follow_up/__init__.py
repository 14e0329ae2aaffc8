"""Follow-up: whose turn it is to answer a request, and the timers for a silent reporter."""
