"""What triggers may do, as far as their source tells."""
