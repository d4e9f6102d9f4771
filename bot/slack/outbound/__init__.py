"""Delivers messages, cards and files to Slack, once each and in order."""
