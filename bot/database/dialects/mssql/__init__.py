"""The SQL Server engine."""
