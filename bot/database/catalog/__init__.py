"""The database's tables, as the policy lets the bot see them."""
