"""Who must approve which change, and who may act on one."""
