"""The MySQL and MariaDB engine."""
