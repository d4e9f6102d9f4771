"""A change's life: what people may do to it, what follows each step, and the audit trail."""
