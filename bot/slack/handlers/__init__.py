"""The jobs that Slack's events and clicks become."""
