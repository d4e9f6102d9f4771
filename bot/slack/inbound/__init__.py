"""Receives Slack's events and clicks, and stores each as a job before it is acknowledged."""
