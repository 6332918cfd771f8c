"""What may become the champion: the audit of exports, the gate, promote and rollback."""
